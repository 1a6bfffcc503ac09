"""Finds a killed `up`, which leaves objects in the cluster that Pulumi's state lacks."""

from agent_stack.policies.kube import Manifest

from ...live.ownership import is_pulumis, owners
from ...project.state import State
from ...terminal import count
from ..check import Check, Findings, Snapshot, Stage, Symptom, fault, note, warning
from . import not_deployed


def _state(snapshot: Snapshot) -> list[tuple[str, State]]:
    return [(snapshot.stack_label, snapshot.state)] if snapshot.state is not None else []


def examine(state: State, snapshot: Snapshot) -> Findings:
    unrecorded = [name for name, obj in snapshot.rendered() if _is_unrecorded(obj, state, snapshot)]
    if not (state.pending or unrecorded):
        return
    evidence = [f"has {count(state.pending, 'pending operation')}"] * bool(state.pending)
    if unrecorded:
        more = f" and {len(unrecorded) - 3} more" if len(unrecorded) > 3 else ""
        evidence.append(f"lacks {', '.join(unrecorded[:3])}{more}, which Pulumi made")
    stack, fixes = snapshot.stack_label, snapshot.fixes
    yield fault(
        "failed" if state.pending else "warning",
        f"Pulumi's state {' and '.join(evidence)}. Either an `up` was killed or is still running,"
        " or this is not the latest state. A new `up` would fail on what exists, or take it over.",
        note("Only if no `up` is running, and no other stack manages those objects:"),
        fixes.reclaim(),
        stage=Stage.STATE,
    )
    absent = [name for name, obj in snapshot.rendered() if not snapshot.live(obj)]
    yield warning(
        "The last deploy has not finished.",
        note(not_deployed.EMPTY_AGAIN) if _lost_data(state, snapshot) else "",
        fixes.deploy(),
        check=not_deployed.ID,
        explains=[Symptom("absent", name) for name in (stack, *absent)],
        stage=Stage.DEPLOY,
    )


def _is_unrecorded(obj: Manifest, state: State, snapshot: Snapshot) -> bool:
    live = snapshot.live(obj)
    return not state.has(obj) and any(map(is_pulumis, owners(live) if live else ()))


def _lost_data(state: State, snapshot: Snapshot) -> bool:
    """Returns whether something that holds data was once deployed, and is gone."""
    protected = (it for it in snapshot.objects() if snapshot.rendering.resource_of(it).protect)
    return any(state.has(it) and not snapshot.live(it) for it in protected)


CHECK = Check(
    "interrupted-deploy", _state, examine, "Pulumi's state has every object that Pulumi made."
)
