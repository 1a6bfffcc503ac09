"""Limits on the input. Each is far above what an API server would accept as one object."""

from typing import Any

from .model import ReadError

MIB = 1024 * 1024
MAX_FILE_BYTES = 64 * MIB
MAX_DEPTH = 100
MAX_ALIAS_BYTES = 8 * MIB
_BYTES_PER_ALIAS = 64  # Or a million aliases of one letter would take seconds to refuse.
_TEXT = {str}
_OTHER_SCALARS = {int, float, bool, type(None)}

TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES // MIB} MiB; split it into several files"
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
TOO_MANY_ALIASES = f"aliases expand past the limit of {MAX_ALIAS_BYTES // MIB} MiB for one file"


class PastLimit(ReadError):
    """The input exceeds a limit, so the rest of its file is not read."""


class AliasBudget:
    """Counts what aliases expand to across a whole file, so many small alias bombs fail too."""

    def __init__(self) -> None:
        self._left = MAX_ALIAS_BYTES

    def spend(self, size: int, line: int) -> None:
        self._left -= size + _BYTES_PER_ALIAS
        if self._left < 0:
            raise PastLimit(line, TOO_MANY_ALIASES)


def is_json_data(value: object) -> bool:
    """Returns whether `value` holds only JSON's types, nested within the limit."""
    level: list[Any] = [value]
    keys: list[object] = []
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if (kind := type(item)) is str:
                continue
            if kind is dict:
                keys += item
                below += item.values()
            elif kind is list:
                below += item
            elif kind not in _OTHER_SCALARS:
                return False
        if not below:
            return _TEXT.issuperset(map(type, keys))
        level = below
    return False
