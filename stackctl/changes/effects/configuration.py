"""What a changed or deleted ConfigMap or Secret does to the pods that read it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from agent_stack.policies.kube import ObjectName, Unreadable, Workload, kinds, once_per_object
from agent_stack.policies.kube.pods.contents import contents, target_name
from agent_stack.policies.kube.pods.references import Reference

from ..edits import Edit, Side
from ..impact import Effect, Effects, downtime, listing, note, restart
from ..steps import Action
from .rollouts import restarts

_CONTENT = ("data", "binaryData", "spec.data", "spec.dataFrom", "spec.target.template")
_RELOADER = "reloader.stakater.com/"

_UNREACHED = note("The change will not reach {} until its pods are restarted.")
_REFRESHED = note("The files change in place in {}, with no restart to reread them.")
_RELOADED = restart("Reloader restarts {}.")
_RESTARTED = note("The change reaches {} with its new pods.")


def propagation(edit: Edit) -> Effects:
    """Reports whether, and how, the new contents reach each workload that reads them."""
    if not (edit.new and edit.touches(*_CONTENT)):
        return
    workloads_by_effect = defaultdict(list)
    for workload, references in edit.after.readers(edit.new).items():
        workloads_by_effect[_effect_on(edit, workload, references)].append(_label(workload))
    for effect in (_UNREACHED, _REFRESHED, _RELOADED, _RESTARTED):
        if effect in workloads_by_effect:
            yield Effect(effect.impact, effect.reason.format(listing(workloads_by_effect[effect])))


def _effect_on(edit: Edit, workload: Workload, references: Sequence[Reference]) -> Effect:
    own = edit.after.edits[workload]
    if own.action is Action.CREATE or restarts(own) or workload.qualified_kind == kinds.CRON_JOB:
        return _RESTARTED
    if any(_reloads(key, str(it), references[0]) for key, it in workload.annotations.items()):
        return _RELOADED
    return _REFRESHED if all(it.use == "folder" for it in references) else _UNREACHED


def _reloads(key: str, value: str, reference: Reference) -> bool:
    """Returns whether this annotation has Reloader restart the workload for that object."""
    prefix = f"{reference.kind.lower()}.{_RELOADER}"
    if key in (f"{_RELOADER}auto", f"{prefix}auto"):
        return value == "true"
    return key == f"{prefix}reload" and reference.name in map(str.strip, value.split(","))


def deleted_while_needed(edit: Edit) -> Effects:
    """Reports the deletion of an object that some pod still needs in order to start."""
    if edit.action is not Action.DELETE:
        return
    gone = edit.resource
    if gone.qualified_kind in (kinds.SECRET, kinds.EXTERNAL_SECRET):
        name = target_name(gone)
        if contents(kinds.SECRET, name, gone.namespace, edit.after.index).makers:
            return  # Something else provides the Secret now.
    needing = [
        _label(workload)
        for workload, references in edit.after.readers(gone).items()
        if not all(reference.optional for reference in references)
    ]
    if gone.qualified_kind in (kinds.SECRET, kinds.EXTERNAL_SECRET):
        pulling = _pulling(edit.after).get((gone.namespace, target_name(gone)))
        if pulling:
            yield downtime(f"It is deleted, and it is the pull secret of {listing(pulling)}.")
    if needing:
        yield downtime(f"It is deleted, and no new pod of {listing(needing)} can start without it.")


@once_per_object
def _pulling(side: Side) -> dict[tuple[object, str], list[str]]:
    """Returns the workloads that name each pull secret, by its namespace and name."""
    pulling: dict[tuple[object, str], list[str]] = defaultdict(list)
    for workload in side.edits:
        if isinstance(workload, Workload):
            with suppress(Unreadable):  # reported on the workload itself
                for entry in workload.pod["imagePullSecrets"]:
                    pulling[workload.namespace, entry["name"].text()].append(_label(workload))
    return pulling


def _label(workload: Workload) -> str:
    """Names a workload without its namespace, which is that of the object that it reads."""
    return str(ObjectName(workload.kind, None, workload.name))
