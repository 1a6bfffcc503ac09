"""From steps to a report. A pure function: where the steps came from makes no difference."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from agent_stack.policies.config import Config
from agent_stack.policies.kube.fields import Unreadable
from agent_stack.policies.kube.objects import ObjectName

from .acceptance import blockers
from .edits import Edit, Side
from .effects import DATA_JUDGES, judges_of
from .findings import Place, compare_findings
from .impact import Effect, Impact
from .report import Change, Report
from .steps import Action, Step

_OTHERWISE = {
    Action.CREATE: "It is created.",
    Action.UPDATE: "It is updated in place.",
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
) -> Report:
    """`held` names the holders of LoadBalancer addresses that are not among the objects."""
    config = config or Config()
    before, after = Side(config, held or {}), Side(config, held or {})
    edits = [Edit(step, before, after) for step in steps]
    changes = sorted(filter(None, map(_judge, _affected(edits))), key=_worst_first)
    findings, standing = compare_findings(steps, config, place)
    blocking = blockers(changes, findings, set(accepted))
    unused = sorted(set(accepted) - {blocker.token for blocker in blocking})
    return Report(changes, findings, blocking, unused, standing)


def _is_change(edit: Edit) -> bool:
    return bool(edit.fields) or edit.action not in (Action.SAME, Action.UPDATE)


def _affected(edits: Sequence[Edit]) -> list[Edit]:
    """Those that change, and the workloads that read one of them."""
    affected = dict.fromkeys(edit for edit in edits if _is_change(edit) or edit.step.notes)
    for edit in list(affected):
        with suppress(Unreadable):  # reported when the object is judged
            readers = edit.after.readers(edit.resource)
            affected.update((edit.after.edits[workload], None) for workload in readers)
    return list(affected)


def _judge(edit: Edit) -> Change | None:
    effects = sorted(dict.fromkeys(_effects(edit)), key=lambda effect: effect.impact.rank)
    if not effects and not _is_change(edit):
        return None
    resource = edit.resource
    return Change(
        ObjectName(resource.kind, resource.stated_namespace, resource.name),
        edit.action,
        effects or [Effect(Impact.NONE, _OTHERWISE.get(edit.action, _OTHERWISE[Action.UPDATE]))],
        edit.fields,
        edit.step.protected,
        edit.step.drifted,
    )


def _effects(edit: Edit) -> Iterator[Effect]:
    for judge in judges_of(edit.resource.qualified_kind):
        try:
            yield from judge(edit)
        except Unreadable as error:
            is_edited = error.field.manifest is edit.step.new and edit.fields
            if is_edited and not error.unknown:
                yield Effect(Impact.REJECTED, f"The API server refuses it, because {error}.")
            elif is_edited and judge in DATA_JUDGES:
                yield Effect(Impact.DATA_LOSS, f"Its data may get out of reach, because {error}.")
            else:
                yield Effect(Impact.NONE, f"It could not be judged in full, because {error}.")
    yield from edit.step.notes


def _worst_first(change: Change) -> tuple[int, str, str]:
    return change.impact.rank, change.subject.namespace or "", str(change.subject)
