"""Turns the engine's operations in a preview into the steps that a review takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from agent_stack.policies.kube import Resource

from ..changes import Action, Effect, Step, plan
from ..changes.impact import listing, note
from ..changes.replacement import replacing_fields
from ..project.engine.events import Operation, Transcript
from ..project.resources import PulumiResource
from ..project.state import State
from .refusals import is_protection
from .secret_steps import EVERY_KEY, can_stand_in, with_values


def steps_of(
    transcript: Transcript, rendered: Sequence[PulumiResource], state: State | None
) -> list[Step]:
    """Returns the steps. If the preview broke off, the rest are predicted from `state`."""
    secrets = {it.urn: it for it in rendered if can_stand_in(it)}

    def filled(resource: PulumiResource, differences: Mapping[str, str]) -> PulumiResource:
        secret = secrets.get(resource.urn)
        return with_values(resource, secret, differences) if secret else resource

    operations = [
        it._replace(
            old=it.old and filled(it.old, it.differences), new=it.new and filled(it.new, {})
        )
        for it in transcript.registered.values()
    ]
    # The engine reports a protected resource as an error, so one that it removes is not protected.
    old = [replace(it, protect=False) for it in transcript.removed]
    new = [it.new for it in operations if it.new and not it.old]
    if state is not None:
        refused = {urn for urn, text in transcript.errors if is_protection(text)}
        old += [
            filled(it, EVERY_KEY if it.urn in refused else {})
            for it in _unreached(state, transcript)
        ]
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
    if old.manifest == new.manifest:  # As for a secret value, which the engine has hidden.
        paths = listing(operation.differences) or "it"
        notes = (note(f"Pulumi updates {paths}."),)
    return Step(old.manifest, new.manifest, Action.UPDATE, notes=notes)


def _replaced_on(operation: Operation, old: PulumiResource) -> tuple[str, ...]:
    """Returns the fields that force a replacement, named as `diff` does so that tokens match."""
    paths = tuple(path for path, kind in operation.differences.items() if kind.endswith("replace"))
    known = replacing_fields(Resource(old.manifest), {})
    fields = {it for it in known for path in paths if re.match(rf"{re.escape(it)}\b", path)}
    if "stringData" in old.manifest and "data" not in old.manifest and "data" in fields:
        fields = fields - {"data"} | {"stringData"}  # The provider has turned one into the other.
    return tuple(sorted(fields)) or paths


def _unreached(state: State, transcript: Transcript) -> Iterator[PulumiResource]:
    """Yields the state's resources that the preview did not reach, as the refresh found them."""
    reached = {it.old.urn for it in transcript.registered.values() if it.old}
    reached |= {it.urn for it in transcript.removed}
    live = {it.old.urn: it.new for it in transcript.refreshed if it.old}
    for recorded in state.resources:
        if recorded.urn not in reached and (found := live.get(recorded.urn, recorded)):
            yield replace(recorded, manifest=found.manifest)
