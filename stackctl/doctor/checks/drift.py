"""Finds a field that the stack sets, and that someone other than Pulumi has changed."""

from agent_stack.policies.kube import Manifest, describe

from ...live.drift import DriftedField
from ...live.fixes import steps
from ...live.ownership import is_pulumis, owners
from ...live.workloads import SERVERS
from ..check import Check, Findings, Snapshot, Stage, Symptom, note, warning
from ..differences import differences, missing_pods, summary


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    # The value of an Output is not known here, but its field's manager still shows an edit.
    found = differences(rendered, snapshot, as_declared=True)
    if not (edits := [each for each in found if each.editors]):
        return
    editors = ", ".join(dict.fromkeys(snapshot.quote(it) for each in edits for it in each.editors))
    areas = {".".join(map(str, each.difference.steps[:2])) for each in edits}
    yield warning(
        f"Edited outside Pulumi, by {editors}: {summary(edits, snapshot)}.",
        _fix(rendered, edits, snapshot),
        explains=missing_pods(rendered, edits),
        # Another check may say what the edit broke, but must not hide a second edit.
        follows=[Symptom("edited", describe(rendered), *areas)] if len(areas) == 1 else [],
        stage=Stage.EDITS,
    )


def _fix(rendered: Manifest, edits: list[DriftedField], snapshot: Snapshot) -> str:
    fixes = snapshot.fixes
    where = fixes.where(rendered)
    if not _is_pulumis(snapshot):
        return steps(note("Pulumi has never deployed this stack here."), fixes.stackctl("adopt"))
    if any(each.difference.steps[-1] == "storage" for each in edits):
        return note(f"A claim cannot shrink: put its live size {where}, and deploy.")
    return steps(note(f"To keep it, put it {where} first."), fixes.undo_edit(rendered))


def _is_pulumis(snapshot: Snapshot) -> bool:
    """Returns whether Pulumi deployed the workloads. An edit can take all of a smaller object."""
    live = filter(None, map(snapshot.live, snapshot.objects(*SERVERS)))
    entries = [entry for obj in live for entry in owners(obj)]
    return not entries or any(map(is_pulumis, entries))


CHECK = Check("drift", Snapshot.rendered, examine, "No field that the stack sets was edited.")
