"""Finds an application that an unfinished restore, rollback or database command keeps stopped."""

from agent_stack.policies.kube import Manifest, annotations_of, describe, name_of

from ...live.hold import OVERWRITING, POINT, unfinished_command
from ..check import Check, Findings, Snapshot, Stage, Symptom, failed, note


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    live = snapshot.deployed(rendered)
    if not (command := unfinished_command(live)):
        return
    notes, what = annotations_of(live), f"A {command} has not finished."
    if POINT in notes:
        point = snapshot.quote(notes[POINT][:8])
        state = (
            "Its data is half restored" if OVERWRITING in notes else "Nothing is overwritten yet"
        )
        what = f"A {command} to the point {point} has not finished. {state}."
    name = describe(rendered)
    yield failed(
        what,
        note("Do not start it by hand. Unless the command is still running, go on with it:"),
        snapshot.fixes.stackctl(*command.split(), "--app", name_of(rendered)),
        explains=[Symptom("unstarted", name), Symptom("edited", name, "spec.replicas")],
        stage=Stage.RESTORE,
    )


CHECK = Check(
    "restore-unfinished", lambda it: it.rendered("Deployment"), examine, "No restore holds it."
)
