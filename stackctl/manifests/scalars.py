"""Unquoted YAML scalars as Kubernetes reads them, which is neither YAML 1.1 nor 1.2.

`0400` is octal and `yes` and `y` are true, as in 1.1. `1e3` and `0o17` are numbers, and `12:30`
and dates are text, as in 1.2.
"""

import json
import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    "": None,
    "~": None,
    **{
        spelling: value
        for words, value in (("y yes true on", True), ("n no false off", False), ("null", None))
        for word in words.split()
        for spelling in (word, word.capitalize(), word.upper())
    },
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19})")
_BARE_OCTAL = re.compile(r"[-+]?0[0-7]*")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_SEPARATOR = re.compile(r"(?<=[0-9])_(?=[0-9])")
_SIXTY_FOUR_BITS = range(-(2**63), 2**64)


def resolve(text: str) -> Scalar:
    """Returns the value that Kubernetes reads from this unquoted text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    digits = _SEPARATOR.sub("", text) if text[0] == "." else text.replace("_", "")
    base = 8 if _BARE_OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and (whole := int(digits, base)) in _SIXTY_FOUR_BITS:
        return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # Manifests reach the API server as JSON, where 2.0 is written 2.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def as_key(value: Scalar) -> str:
    """Returns a scalar as a JSON key, which is text, so that `8080: x` has the key "8080"."""
    return value if isinstance(value, str) else json.dumps(value)
