"""Reads a JSON file, which holds one value, or several in a row as `jq` writes them."""

import bisect
import functools
import json
import re
from collections.abc import Iterator

from .hints import JSON_HINTS, hint
from .limits import TOO_DEEP, PastLimit, is_json_data
from .model import Document, Keys, ReadError

_decode = json.JSONDecoder().raw_decode
_CONTENT = re.compile(r"\S|\Z")
_TOKEN = re.compile(r"[^\s,:]|\Z")


def read_json(text: str) -> Iterator[Document | ReadError]:
    lines = _Lines(text)
    start = _find(_CONTENT, text, 0)
    while start < len(text):
        try:
            value, end = _decode(text, start)
        except json.JSONDecodeError as error:
            advice = hint(text[max(error.pos - 80, 0) : error.pos + 8], JSON_HINTS)
            cause = f"not valid JSON: {error.msg.removesuffix(' at')}{advice}"
            yield ReadError(error.lineno, cause)
            return
        except ValueError:
            yield ReadError(lines.at(start), "holds a number with too many digits")
            return
        except RecursionError:
            yield PastLimit(lines.at(start), TOO_DEEP)
            return
        if not is_json_data(value):
            yield PastLimit(lines.at(start), TOO_DEEP)
            return
        yield Document(value, functools.partial(lines.of, start))
        start = _find(_CONTENT, text, end)


def _find(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.search(text, start)
    return match.start() if match else len(text)


class _Lines:
    """Finds fields in text that is known to be valid JSON."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._members = functools.cache(self._scan_members)

    @functools.cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    def at(self, offset: int) -> int:
        return bisect.bisect_left(self._line_ends, offset) + 1

    def of(self, start: int, keys: Keys) -> int:
        place = start
        for key in keys:
            members = self._members(start)
            if key not in members:
                break
            place, start = members[key]
        return self.at(place)

    def _scan_members(self, start: int) -> dict[str | int, tuple[int, int]]:
        """Returns the offsets of the key and the value of each member of the value at `start`."""
        text = self._text
        members: dict[str | int, tuple[int, int]] = {}
        if text[start] not in "[{":
            return members
        end = start + 1
        while text[place := _find(_TOKEN, text, end)] not in "]}":
            key: str | int = len(members)
            value_start = place
            if text[start] == "{":
                key, end = _decode(text, place)
                value_start = _find(_TOKEN, text, end)
            members[key] = place, value_start
            _, end = _decode(text, value_start)
        return members
