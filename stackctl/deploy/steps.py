"""From what the engine did in a preview to the steps that a review judges."""

import re
from collections.abc import Iterator, Sequence

from agent_stack.policies.kube.resources import Resource

from ..changes import Action, Declared, Effect, Impact, Step, plan
from ..changes.impact import listing
from ..changes.replacement import replacing_fields
from ..project.engine.events import Entry, Operation, Transcript


def steps_of(
    transcript: Transcript, rendered: Sequence[Declared], state: Sequence[Entry] | None
) -> list[Step]:
    """Give the state if the preview broke off: what it did not reach is then foretold."""
    operations = transcript.registered.values()
    old = [
        Declared(it.manifest, it.urn, retain_on_delete=it.retain_on_delete)
        for it in transcript.removed
    ]
    new = [Declared(it.new.manifest, it.new.urn) for it in operations if it.new and not it.old]
    if state is not None:
        old += _unreached(state, transcript)
        new += [it for it in rendered if it.urn not in transcript.registered]
    return [
        *(_followed(it, it.old, it.new) for it in operations if it.old and it.new),
        # This also finds an object that is deleted under one URN and created under another.
        *plan(old, new),
    ]


def _followed(operation: Operation, old: Entry, new: Entry) -> Step:
    if operation.op == "same":
        return Step(old.manifest, old.manifest, Action.SAME)
    if operation.op == "replace":
        return Step(old.manifest, new.manifest, Action.REPLACE, _replaced_on(operation, old))
    notes: tuple[Effect, ...] = ()
    if old.manifest == new.manifest:  # As for a Secret, whose values the engine has blinded.
        paths = listing(operation.differences) or "it"
        notes = (Effect(Impact.NONE, f"Pulumi updates {paths}."),)
    return Step(old.manifest, new.manifest, Action.UPDATE, notes=notes)


def _replaced_on(operation: Operation, old: Entry) -> tuple[str, ...]:
    """Named as an offline review names them, so that its tokens fit."""
    paths = tuple(path for path, kind in operation.differences.items() if kind.endswith("replace"))
    known = replacing_fields(Resource(old.manifest, ""), {})
    fields = {it for it in known for path in paths if re.match(rf"{re.escape(it)}\b", path)}
    return tuple(sorted(fields)) or paths


def _unreached(state: Sequence[Entry], transcript: Transcript) -> Iterator[Declared]:
    reached = {it.old.urn for it in transcript.registered.values() if it.old}
    reached |= {it.urn for it in transcript.removed}
    live = {it.old.urn: it.new for it in transcript.refreshed if it.old}
    settings = {it.urn: it.manifest.get("spec", {}) for it in state}
    for entry in state:
        if entry.urn not in reached and (found := live.get(entry.urn, entry)):
            yield Declared(
                found.manifest,
                entry.urn,
                protect=entry.protect,
                retain_on_delete=entry.retain_on_delete,
                provider=settings.get(entry.provider or entry.urn, {}),
            )
