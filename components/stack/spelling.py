"""Finds unquoted values that YAML changes on their way to the program, such as `0022` to `18`."""

import re
from collections.abc import Iterator
from typing import Any

from ..core.outputs import entries_of
from ..core.problems import InvalidSetting, KeyPath
from .files import Unquoted

_DATE = re.compile(
    r"\d{4}-(?:0?[1-9]|1[0-2])-(?:0?[1-9]|[12]\d|3[01])"
    r"(?:[Tt]\d\d?:\d\d?:\d\d?(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)| +\d\d?:\d\d?:\d\d?(?:\.\d+)?)?"
)
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_NUMBER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?)"
)
_PRINTED_THE_SAME = re.compile(r"0|-?[1-9]\d{0,17}|-?(?:0|[1-9]\d{0,5})\.\d{0,3}[1-9]")
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7]+")
_CAPITALISED_BOOLEANS = ("True", "TRUE", "False", "FALSE")
_FILE_MODES = ("mode", "defaultMode")

# No message quotes the value, which may be a secret in the wrong place.
_QUOTE = "put it in quotes"


def misread(
    written: Any, received: Any, parsed: Any, path: KeyPath = ()
) -> Iterator[InvalidSetting]:
    """Yields each value that YAML changed, by comparing three forms of the settings.

    They are as `written` in the file, as `received` from Pulumi, and as `parsed` by the models.
    `parsed` shows which settings are text, and is None when the settings are not valid.
    """
    if (entries := entries_of(written)) and (arrived := entries_of(received)) is not None:
        for key, inner in entries.items():
            if key is None or (isinstance(key, Unquoted) and is_changed(key)):
                place = path if key is None else (*path, str(key))
                yield InvalidSetting(place, f"YAML does not read this key as text: {_QUOTE}")
            elif key in arrived:
                within = (entries_of(parsed) or {}).get(key)
                yield from misread(inner, arrived[key], within, (*path, key))
    elif isinstance(written, Unquoted) and (cause := _cause(written, received, parsed, path[-1])):
        yield InvalidSetting(path, cause)


def _cause(text: str, received: Any, parsed: Any, key: str | int) -> str | None:
    if _DATE.fullmatch(text):
        return f"YAML reads this as a date, and adds a time and a zone: {_QUOTE}"
    if _NOT_FINITE.fullmatch(text):
        return f"YAML reads this as a number that Pulumi cannot pass on: {_QUOTE}"
    # `True` becomes `true`, which means the same.
    if isinstance(received, str | bool) or not is_changed(text):
        return None
    if _OCTAL.fullmatch(text.replace("_", "")) and key not in _FILE_MODES:
        return f"YAML reads a leading 0 as octal: if this is text, {_QUOTE}, else remove the 0"
    # Cores are kept as text, and 0.50 of them are still 0.5.
    if isinstance(parsed, str) and key != "cpu":
        return f"YAML reads this as a number, which would be spelt differently: {_QUOTE}"
    return None


def is_changed(text: str) -> bool:
    """Returns whether YAML would turn this unquoted text into something that is spelt
    differently."""
    if text in _CAPITALISED_BOOLEANS or _DATE.fullmatch(text) or _NOT_FINITE.fullmatch(text):
        return True
    is_number = not text.startswith("_") and _NUMBER.fullmatch(text.replace("_", ""))
    return bool(is_number) and not _PRINTED_THE_SAME.fullmatch(text)
