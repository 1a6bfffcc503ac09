"""Finds an application that an unfinished restore keeps stopped."""

from collections.abc import Iterator

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import annotations_of, describe, name_of

from ...live.fixes import note, steps
from ...live.hold import OVERWRITING, POINT
from ..findings import Check, Finding, Stage, Symptom
from ..snapshot import Snapshot

ID = "restore-unfinished"


def examine(rendered: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    notes = annotations_of(snapshot.deployed(rendered))
    if POINT not in notes:
        return
    state = "Its data is half restored" if OVERWRITING in notes else "Nothing is overwritten yet"
    name = describe(rendered)
    yield Finding(
        ID,
        name,
        "failed",
        f"A restore to the point {snapshot.quote(notes[POINT][:8])} has not finished. {state}.",
        steps(
            note("Do not start it by hand. Unless the restore is still running, go on with it:"),
            snapshot.fixes.stackctl("restore", "--app", name_of(rendered)),
        ),
        explains=[Symptom("unstarted", name), Symptom("edited", name, "spec.replicas")],
        stage=Stage.RESTORE,
    )


CHECK = Check(ID, lambda snapshot: snapshot.rendered("Deployment"), examine, "No restore holds it.")
