"""Formats the plan of an adoption for a terminal."""

import json
from collections.abc import Iterator

from ..changes import Impact
from ..changes.formats.wording import field_lines
from ..changes.impact import listing
from ..live.ownership import CREATOR
from ..terminal import count, printable
from .argo import owner_of
from .ownership import competing_managers, leaves_rolling_update
from .planning import Plan
from .refusal import Refusal


def as_text(plan: Plan) -> str:
    """Returns the plan as text. Refusals come last, where they stay in sight."""
    paragraphs = [
        _titled("To take over", _steps(plan)),
        _titled("The deploy's changes", _changes(plan)),
        _titled("Not in the stack, and left as they are", _leftovers(plan)),
        _titled("Notes", iter(plan.notes)),
        *(list(_refusal(it)) for it in plan.refusals),
    ]
    return "".join("\n".join(map(printable, lines)) + "\n\n" for lines in paragraphs if lines)


def _titled(title: str, lines: Iterator[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    return [f"{title}:", *indented] if indented else []


def _steps(plan: Plan) -> Iterator[str]:
    survey = plan.survey
    for secret in plan.made_immutable:
        yield f"Make {secret} immutable, so that nothing can overwrite it."
    if plan.imported:
        yield f"Import {count(len(plan.imported), 'object')} into Pulumi's state."
    for subject, manager in plan.handed_over.items():
        live, wanted = survey.live[subject], survey.declared[subject].inputs
        rolls = leaves_rolling_update(live, wanted)
        also = ", with the RollingUpdate defaults that block Recreate" if rolls else ""
        managers = competing_managers(live, wanted, manager)
        if all(it.startswith(CREATOR) for it in managers):
            yield f"Resume managing {subject}, which Pulumi made and this stack's state lacked."
        else:
            yield f"Take {subject} from {listing(managers)}{also}."


def _changes(plan: Plan) -> Iterator[str]:
    for change in plan.changes:
        yield f"{change.impact}: {change.subject} ({change.action})"
        yield from (f"  {it.reason}" for it in change.effects if it.impact is not Impact.NONE)
        yield from (f"    {line}" for line in field_lines(change))


def _leftovers(plan: Plan) -> Iterator[str]:
    for subject in plan.survey.leftovers:
        owner = owner_of(plan.survey, subject)
        yield f"{subject} (Argo CD's {owner})" if owner else str(subject)


def _refusal(refusal: Refusal) -> Iterator[str]:
    yield f"refused: {refusal.check}: {refusal.subject}"
    yield from (f"  {cause}" for cause in refusal.causes)
    for path, value in refusal.settings.items():
        yield f"  set: {path}: {json.dumps(value)}"
    if refusal.commands:
        yield f"  run: {' && '.join(refusal.commands)}"
    if refusal.flags:
        yield f"  add: {refusal.flags}"
    if refusal.advice:
        yield f"  {refusal.advice}"
