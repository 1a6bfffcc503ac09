"""Turns steps into a report. It is a pure function, so it serves `diff` and `preview` alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from agent_stack.policies import Finding
from agent_stack.policies.config import Config
from agent_stack.policies.kube import ObjectName, Unreadable, Workload, kinds
from agent_stack.policies.kube.pods.scaling import autoscalers

from .acceptance import blockers
from .edits import Edit, Side
from .effects import DATA_LOSS_ANALYSES, analyses_for
from .effects.opaque import why_unassessed
from .findings import Place, compare_findings
from .impact import Effect, data_loss, note, rejected
from .quoted_secrets import without_quoted_secrets
from .receipts import receipts_for
from .report import Change, Report
from .steps import Action, Step

_UNREADABLE = "It could not be reviewed in full"
_PLAIN_REASONS = {
    Action.CREATE: "It is created.",
    Action.REPLACE: "It is deleted and created again.",
    Action.DELETE: "It is deleted.",
    Action.FORGET: "It leaves the stack and stays in the cluster.",
}


def review(
    steps: Sequence[Step],
    config: Config | None = None,
    *,
    accepted: Collection[str] = (),
    held: Mapping[str, str] | None = None,
    place: Place | None = None,
    compared: tuple[list[Finding], int] | None = None,
) -> Report:
    """Returns a report of what the steps will do. Give it the unchanged objects' steps too.

    `config` is the policy config, and `accepted` holds tokens from an earlier report. `held` maps
    the LoadBalancer addresses of Services outside the steps to their holders' names. `place` gives
    a finding's file and line. `compared` is the result of `compare_findings`, if it is known.
    """
    config = config or Config()
    before, after = Side(config, held or {}), Side(config, held or {})
    edits = [Edit(step, before, after) for step in steps]
    changes = sorted(filter(None, map(_as_change, _affected(edits))), key=_worst_first)
    findings, standing = compared or compare_findings(steps, config, place)
    changes, findings = without_quoted_secrets(changes, findings, steps)
    blocking = blockers(changes, findings, set(accepted), edits)
    unused = sorted(set(accepted) - {blocker.token for blocker in blocking})
    return Report(changes, findings, blocking, unused, standing)


def _is_change(edit: Edit) -> bool:
    return bool(edit.fields) or edit.action not in (Action.SAME, Action.UPDATE)


def _affected(edits: Sequence[Edit]) -> list[Edit]:
    """Returns the edits that change an object, and those of the workloads that it affects."""
    affected = dict.fromkeys(edit for edit in edits if _is_change(edit) or edit.step.notes)
    for edit in list(affected):
        with suppress(Unreadable):  # reported when the object is analysed
            readers = edit.after.readers(edit.resource)
            affected.update((edit.after.edits[workload], None) for workload in readers)
    # An autoscaler decides how many of a StatefulSet's replicas, and so of its claims, are kept.
    for edit in (it for it in edits if it.resource.qualified_kind == kinds.STATEFUL_SET):
        if any(it in affected for it in _autoscalers(edit)):
            affected[edit] = None
    return list(affected)


def _autoscalers(edit: Edit) -> Iterator[Edit]:
    for workload, side in (edit.old, edit.before), (edit.new, edit.after):
        if isinstance(workload, Workload):
            scalers = autoscalers(workload, side.index)
            yield from (side.edits[it] for it in scalers if it in side.edits)


def _as_change(edit: Edit) -> Change | None:
    """Returns the report's entry for an edit, or None if nothing happens to the object."""
    effects = sorted(dict.fromkeys(_effects(edit)), key=lambda effect: effect.impact.rank)
    if not effects and not _is_change(edit):
        return None
    resource = edit.resource
    is_unreadable = any(it.reason.startswith(_UNREADABLE) for it in effects)
    return Change(
        ObjectName(resource.kind, resource.stated_namespace, resource.name),
        edit.action,
        effects or [note(_PLAIN_REASONS.get(edit.action, "It is updated in place."))],
        edit.fields,
        edit.step.protected,
        edit.step.drifted,
        "unreadable" if is_unreadable else why_unassessed(edit),
    )


def _effects(edit: Edit) -> Iterator[Effect]:
    """Yields the effects of every analysis, and an effect for each that could not finish."""
    receipts = receipts_for(edit)
    yield from (it.effect for it in receipts)
    for analyse in analyses_for(edit.resource.qualified_kind):
        if any(analyse in it.answers for it in receipts):
            continue
        try:
            yield from analyse(edit)
        except Unreadable as error:
            is_edited = error.field.manifest is edit.step.new and edit.fields
            if is_edited and not error.unknown:
                yield rejected(f"The API server refuses it, because {error}.")
            elif is_edited and analyse in DATA_LOSS_ANALYSES:
                yield data_loss(f"Its data may get out of reach, because {error}.")
            else:
                yield note(f"{_UNREADABLE}, because {error}.")
    yield from edit.step.notes


def _worst_first(change: Change) -> tuple[int, str, str]:
    return change.impact.rank, change.subject.namespace or "", str(change.subject)
