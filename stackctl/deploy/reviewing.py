"""Reviews a preview as `diff` would, adding what only the engine and the cluster can tell."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from agent_stack.policies.config import Config
from agent_stack.policies.kube import Resource, kinds

from ..changes import Action, Effect, Report, Step, review
from ..changes.edits import changed_fields
from ..changes.impact import data_loss, listing, note
from ..changes.versions import Version
from ..project.engine.events import Operation, Transcript
from ..project.engine.planned_update import Preview
from ..project.resources import PulumiResource
from ..project.urns import Urn
from .refusals import EXISTS, is_protection, refusal, without_values
from .steps import steps_of

_FAILED = (
    "Pulumi's preview failed, so nothing can be deployed, whatever is accepted. Any step that it"
    " did not reach is predicted here as `stackctl diff` would."
)
_WOULD_CREATE = (
    "Pulumi would create an object that exists, so nothing can be deployed, whatever is accepted."
    " From version 4.29 its provider fails half-way on that, and earlier ones take the object over."
)
# The errors that the engine adds to any failure as it shuts down.
_SHUTDOWN_NOISE = re.compile(r"^preview failed$|context canceled$|^Resource monitor has terminated")


def review_preview(
    preview: Preview,
    wanted: Version,
    config: Config,
    accepted: Collection[str] = (),
    inspect: Callable[[Step], Iterable[Effect]] = lambda _: (),
) -> Report:
    """Returns the preview's report. `inspect` gives what the cluster says about a step."""
    transcript = preview.transcript
    steps = steps_of(transcript, wanted.declared, preview.state)
    steps = list(_with_drift_and_errors(steps, transcript, inspect))
    report = review(steps, config, accepted=accepted, held=wanted.held, place=wanted.place)
    failures = [_FAILED, *_unreported_failures(transcript, report)] if preview.exit_status else []
    if any(it.reason.startswith(EXISTS) for step in steps for it in step.notes):
        failures.append(_WOULD_CREATE)
    return replace(report, failures=list(dict.fromkeys(failures)))


def _with_drift_and_errors(
    steps: list[Step], transcript: Transcript, inspect: Callable[[Step], Iterable[Effect]]
) -> Iterator[Step]:
    drifted = {
        Resource(it.old.manifest).identity: (it.old.manifest, effect)
        for it in transcript.refreshed
        if it.old and (effect := _drift(it.old, it))
    }
    objects = transcript.objects
    errors = defaultdict(list)
    for urn, text in transcript.errors:
        if urn in objects:
            errors[Resource(objects[urn]).identity].append(text)

    for step in steps:
        identity = Resource(step.old or step.new or {}).identity
        _, effect = drifted.pop(identity, (None, None))
        notes: list[Effect | None] = [effect, *map(refusal, errors[identity]), *inspect(step)]
        yield replace(
            step,
            notes=(*step.notes, *filter(None, notes)),
            protected=step.protected or any(map(is_protection, errors[identity])),
            drifted=effect is not None,
        )
    # Gone from the cluster and from the program, so the engine has no step for it.
    for manifest, effect in drifted.values():
        yield Step(manifest, None, Action.DELETE, notes=(effect,), drifted=True)


def _drift(recorded: PulumiResource, refresh: Operation) -> Effect | None:
    """Returns the drift of one resource since its last deploy, or None if it has none."""
    gone = "Drift: it was deleted outside Pulumi"
    kind = recorded.manifest["kind"]
    # A Secret that Pulumi writes gets its values back from the program.
    holds_data = kind == kinds.CLAIM or (recorded.protect and kind != kinds.SECRET)
    if refresh.new is None and holds_data:
        return data_loss(f"{gone}, and a deploy does not bring back what it held.")
    if refresh.new is None:
        return note(f"{gone}.")
    if not refresh.differences:
        return None
    sides = (Resource(it.manifest) for it in (recorded, refresh.new))
    # Our paths name the items of lists. The provider's are the fallback, as they cover Secrets.
    paths = [it.path for it in changed_fields(*sides)] or list(refresh.differences)
    short = (path.removeprefix("spec.template.spec.") for path in paths)
    return note(f"Drift: {listing(short)} changed outside Pulumi.")


def _unreported_failures(transcript: Transcript, report: Report) -> Iterator[str]:
    """Yields the causes of a failed preview that no change or finding has reported."""
    objects = transcript.objects
    for urn, text in transcript.errors:
        is_reported = urn in objects and (is_protection(text) or refusal(text))
        if not (is_reported or _SHUTDOWN_NOISE.search(text)):
            about = f" of {Urn.parse(urn).name}" if urn else ""
            yield f"Pulumi says{about}: {without_values(text)}."
    reported = [" ".join(it.message.split()) for it in report.findings if it.blocks]
    for _, text in transcript.violations:
        if not any(message in text for message in reported):
            yield f"A policy says: {without_values(text)}."
