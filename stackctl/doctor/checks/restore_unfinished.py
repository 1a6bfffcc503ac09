"""Finds an application that an unfinished restore keeps stopped."""

from agent_stack.policies.kube import Manifest, annotations_of, describe, name_of

from ...live.hold import OVERWRITING, POINT
from ..check import Check, Findings, Snapshot, Stage, Symptom, failed, note


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    notes = annotations_of(snapshot.deployed(rendered))
    if POINT not in notes:
        return
    state = "Its data is half restored" if OVERWRITING in notes else "Nothing is overwritten yet"
    name = describe(rendered)
    yield failed(
        f"A restore to the point {snapshot.quote(notes[POINT][:8])} has not finished. {state}.",
        note("Do not start it by hand. Unless the restore is still running, go on with it:"),
        snapshot.fixes.stackctl("restore", "--app", name_of(rendered)),
        explains=[Symptom("unstarted", name), Symptom("edited", name, "spec.replicas")],
        stage=Stage.RESTORE,
    )


CHECK = Check(
    "restore-unfinished", lambda it: it.rendered("Deployment"), examine, "No restore holds it."
)
