"""Turns the engine's operations in a preview into the steps that a review takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent_stack.policies.kube import Resource

from ..changes import Action, Effect, Step, plan
from ..changes.impact import listing, note
from ..changes.replacement import replacing_fields
from ..project.engine.events import Operation, Transcript
from ..project.resources import PulumiResource
from ..project.state import State


def steps_of(
    transcript: Transcript, rendered: Sequence[PulumiResource], state: State | None
) -> list[Step]:
    """Returns the steps. If the preview broke off, the rest are predicted from `state`."""
    operations = transcript.registered.values()
    # The engine reports a protected resource as an error, so one that it removes is not protected.
    old = [replace(it, protect=False) for it in transcript.removed]
    new = [it.new for it in operations if it.new and not it.old]
    if state is not None:
        old += _unreached(state, transcript)
        new += [it for it in rendered if it.urn not in transcript.registered]
    return [
        *(_step_of(it, it.old, it.new) for it in operations if it.old and it.new),
        # This also finds an object that is deleted under one URN and created under another.
        *plan(old, new),
    ]


def _step_of(operation: Operation, old: PulumiResource, new: PulumiResource) -> Step:
    if operation.op == "same":
        return Step(old.manifest, old.manifest, Action.SAME)
    if operation.op == "replace":
        return Step(old.manifest, new.manifest, Action.REPLACE, _replaced_on(operation, old))
    notes: tuple[Effect, ...] = ()
    if old.manifest == new.manifest:  # As for a Secret, whose values the engine has hidden.
        paths = listing(operation.differences) or "it"
        notes = (note(f"Pulumi updates {paths}."),)
    return Step(old.manifest, new.manifest, Action.UPDATE, notes=notes)


def _replaced_on(operation: Operation, old: PulumiResource) -> tuple[str, ...]:
    """Returns the fields that force a replacement, named as `diff` does so that tokens match."""
    paths = tuple(path for path, kind in operation.differences.items() if kind.endswith("replace"))
    known = replacing_fields(Resource(old.manifest), {})
    fields = {it for it in known for path in paths if re.match(rf"{re.escape(it)}\b", path)}
    return tuple(sorted(fields)) or paths


def _unreached(state: State, transcript: Transcript) -> Iterator[PulumiResource]:
    """Yields the state's resources that the preview did not reach, as the refresh found them."""
    reached = {it.old.urn for it in transcript.registered.values() if it.old}
    reached |= {it.urn for it in transcript.removed}
    live = {it.old.urn: it.new for it in transcript.refreshed if it.old}
    for recorded in state.resources:
        if recorded.urn not in reached and (found := live.get(recorded.urn, recorded)):
            yield replace(recorded, manifest=found.manifest)
