"""Spots a secret value in settings, before it can reach state, a render or a log."""

import re
from collections.abc import Iterator
from typing import Any

from .outputs import entries_of
from .problems import InvalidSetting, KeyPath

ROTATE_IT = "If it is a real secret, rotate it"
PLAIN_TEXT = (
    "this looks like a secret value in plain text. Give it as an Output, in the `value` of a "
    f"SecretSource or in the `values` of a group in `secrets`. {ROTATE_IT}"
)
"""The cause in Python. For a stack file, it is replaced with the command that sets the value."""

_CREDENTIAL = re.compile(
    r"""
      (?<![-\w/])(?: sk-[-\w]{16} | gh[pousr]_\w{20} | github_pat_\w{20} | glpat-[-\w]{20}
                   | xox[abprs]-[-\w]{10} | (?:AKIA|ASIA)[0-9A-Z]{16} | re_[0-9A-Za-z]{8}_\w{16}
                   | eyJ[-\w]{8,}\.eyJ | [0-9]{8,10}:[-\w]{35} )
    | /bot[0-9]{8,10}:[-\w]{35}
    | -----BEGIN\ [A-Z ]*PRIVATE\ KEY
    | ://[^/\s:@]*:(?!\$\(|\{\{)[^/\s@]+@
    """,
    re.VERBOSE,
)
_SECRET_VARIABLE = re.compile(
    r"(?:[A-Z0-9_]*_)?(?:PG)?"
    r"(?:PASS(?:WORD|WD)?|SECRET|TOKEN|(?:API|ACCESS|PRIVATE|MASTER|SECRET)_KEY)"
)
_PROVIDER_LOGIN = re.compile(
    r"secretStore\.provider\..*\.(?:password|token|apiKey|clientSecret|secretAccessKey|secretKey)"
    r"(?:\.value)?"
)


def pasted_secrets(value: Any, path: KeyPath = ()) -> Iterator[InvalidSetting]:
    """Yields an error, which does not quote it, for each value that looks like a credential."""
    if isinstance(value, str):
        is_login = _PROVIDER_LOGIN.fullmatch(".".join(map(str, path)))
        if is_login or _CREDENTIAL.search(value) or _is_secret_variable(path, value):
            yield InvalidSetting(path, PLAIN_TEXT)
    elif entries := entries_of(value):
        if _is_secret_variable(("env", entries.get("name", "")), entries.get("value")):
            yield InvalidSetting((*path, "value"), PLAIN_TEXT)
            return
        for key, inner in entries.items():
            if _CREDENTIAL.search(str(key)):
                yield InvalidSetting(path, PLAIN_TEXT)
            else:
                yield from pasted_secrets(inner, (*path, key))


def _is_secret_variable(path: KeyPath, value: Any) -> bool:
    """Returns whether this is a literal for a name like DB_PASSWORD, in `env` or a ConfigMap."""
    return (
        len(path) >= 2
        and (path[-2] == "env" or (path[0] in ("patches", "objects") and path[2:-1] == ("data",)))
        and bool(_SECRET_VARIABLE.fullmatch(str(path[-1])))
        and isinstance(value, str)
        and value != ""
        and not value.startswith("$(")
    )
