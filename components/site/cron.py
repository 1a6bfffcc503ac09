"""Validates a cron schedule. The API server would refuse a bad one only halfway through a
deploy."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from ..core.scalars import TextPattern


class _Field(NamedTuple):
    """One of a schedule's five fields. `words` are the names of its values, from the lowest up."""

    name: str
    lowest: int
    highest: int
    words: str = ""

    def number(self, text: str) -> int | None:
        words = dict(zip(self.words.split(), range(self.lowest, self.highest + 1), strict=False))
        number = int(text) if text.isdigit() else words.get(text.lower())
        return number if number in range(self.lowest, self.highest + 1) else None


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("weekday", 0, 6, "sun mon tue wed thu fri sat"),
)
_FIELD = r"[-0-9A-Za-z*?,/]+"
_RANGE = re.compile(r"(?:[*?]|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/0*[1-9]\d*)?")


def _fits(text: str, field: _Field) -> bool:
    if not (found := _RANGE.fullmatch(text)):
        return False
    if not found["first"]:
        return True
    first, last = field.number(found["first"]), field.number(found["last"] or found["first"])
    return first is not None and last is not None and first <= last


def _in_range(schedule: str) -> str:
    if not schedule.startswith("@"):
        for text, field in zip(schedule.split(), _FIELDS, strict=True):
            if not all(_fits(each, field) for each in text.split(",")):
                raise ValueError(
                    f"'{text}' is no {field.name}: use {field.lowest} to {field.highest}"
                )
    return schedule


Schedule = Annotated[
    str,
    TextPattern(
        rf"@(?:hourly|daily|weekly|monthly)|(?:{_FIELD} +){{4}}{_FIELD}",
        "five cron fields, such as '17 3 * * *', or @hourly or @daily",
    ),
    AfterValidator(_in_range),
]
