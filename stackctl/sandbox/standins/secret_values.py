"""How External Secrets turns values into a Secret's data: generators, rewrites and templates."""

import base64
import random
import re
import string
from collections.abc import Callable

from ..runner.node import Object

SYMBOLS = '~!@#$%^&*()_+`-={}|[]\\:"<>?,./'
ENCODINGS: dict[str, Callable[[bytes], bytes]] = {
    "raw": bytes,
    "base64": base64.b64encode,
    "base64url": base64.urlsafe_b64encode,
    "base32": base64.b32encode,
    "hex": lambda raw: raw.hex().encode(),
}
_ACTION = re.compile(r"\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_LOOKUP = re.compile(r'\.([A-Za-z_]\w*)|index\s+\.\s+"([^"]*)"')


class SyncError(Exception):
    """The ExternalSecret cannot be synced. The message becomes its event."""


def passwords(spec: Object) -> dict[str, str]:
    """Returns the values that a Password generator with this spec would make, by key."""
    return {key: _password(spec) for key in spec.get("secretKeys") or ["password"]}


def _password(spec: Object) -> str:
    length = spec.get("length", 24)
    digits, symbols = spec.get("digits", length // 4), spec.get("symbols", length // 4)
    if digits + symbols > length:
        raise SyncError("number of digits and symbols must be less than total length")
    letters = string.ascii_lowercase if spec.get("noUpper") else string.ascii_letters
    chance = random.SystemRandom()
    characters: list[str] = []
    for alphabet, count in (
        (letters, length - digits - symbols),
        (string.digits, digits),
        (spec.get("symbolCharacters") or SYMBOLS, symbols),
    ):
        if count > len(alphabet) and not spec.get("allowRepeat"):
            raise SyncError("the password needs more characters than exist without repeats")
        pick = chance.choices if spec.get("allowRepeat") else chance.sample
        characters += pick(alphabet, k=count)
    chance.shuffle(characters)
    return ENCODINGS[spec.get("encoding", "raw")]("".join(characters).encode()).decode()


def rewrite(key: str, operations: list[Object]) -> str:
    """Returns a key after the `rewrite` operations of a `dataFrom` entry."""
    for operation in operations:
        if "regexp" not in operation:
            raise SyncError("the sandbox rewrites keys with regexp only")
        key = _replace_as_go_does(key, operation["regexp"]["source"], operation["regexp"]["target"])
    return key


def _replace_as_go_does(text: str, pattern: str, target: str) -> str:
    previous_end = -1

    def replace(match: re.Match[str]) -> str:
        nonlocal previous_end
        abuts, previous_end = not match[0] and match.start() == previous_end, match.end()
        groups = {str(n): g for n, g in enumerate((match[0], *match.groups()))} | match.groupdict()
        expanded = re.sub(
            r"\$(?:\{(\w+)\}|(\w+))", lambda r: groups.get(r[1] or r[2]) or "", target
        )
        return "" if abuts else expanded

    try:
        return re.sub(pattern, replace, text)
    except re.error as error:
        raise SyncError(f"cannot rewrite keys with {pattern}: {error}") from error


def render(template: Object, values: dict[str, str]) -> dict[str, str]:
    """Returns the Secret's data that a target's template makes from the fetched values."""

    def evaluate(action: re.Match[str]) -> str:
        if not (lookup := _LOOKUP.fullmatch(action[1])):
            raise SyncError(f"the sandbox cannot evaluate the template {action[0]}")
        if not (key := lookup[1]):
            return values.get(lookup[2], "")  # Go's `index` has no error for a missing key.
        if key not in values:
            raise SyncError(f'unable to execute template: map has no entry for key "{key}"')
        return values[key]

    if "templateFrom" in template:
        raise SyncError("the sandbox cannot evaluate templateFrom")
    rendered = {key: _ACTION.sub(evaluate, text) for key, text in template.get("data", {}).items()}
    return values | rendered if template.get("mergePolicy") == "Merge" or not rendered else rendered
