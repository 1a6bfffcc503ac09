"""Checks the flags passed on to Pulumi: none may change the stack, the pack or the review."""

import re
from collections.abc import Mapping, Sequence

from ...errors import BadInput
from ...terminal import printable

_REASONS = {
    "chooses the stack or its settings, which stackctl's --stack and --config do": (
        *("stack", "cwd", "config", "config-file", "config-path", "override-env"),
        *("secrets-provider", "client", "remote"),
    ),
    "could turn policies off; give stackctl --policy-config": ("policy-pack-config",),
    "would print secrets": ("show-secrets",),
    "is stackctl's to set": (
        *("event-log", "expect-no-changes", "help", "plan", "refresh", "save-plan"),
        *("skip-preview", "yes"),
    ),
}
_RESERVED = {name: reason for reason, names in _REASONS.items() for name in names}
_LETTERS = {
    "s": "stack",
    "C": "cwd",
    "c": "config",
    "r": "refresh",
    "h": "help",
    "f": "skip-preview",
    "y": "yes",
}
# Letters that take no value may stand before another, as in -ds.
_SHORT = re.compile(r"-[dejQ]*(.?)")
_TAKE_A_VALUE = {
    *("--color", "--exclude", "--message", "--parallel", "--policy-pack", "--replace"),
    *("--target", "--target-replace", "--verbose", "-m", "-p", "-t", "-v", "-x"),
}
_ONLY_FOR_UP = ("--continue-on-error",)


def checked(arguments: Sequence[str]) -> list[str]:
    """Returns the arguments, or raises `BadInput` for one that is not allowed."""
    words = iter(arguments)
    for word in words:
        if word in _TAKE_A_VALUE:
            if next(words, None) is None:
                raise BadInput(f"{word} needs a value")
        elif not word.startswith("-") or not word.strip("-"):
            # `pulumi up` would take it for a template to deploy.
            raise BadInput(f"{printable(word)}: expected one of Pulumi's flags, as --flag=VALUE")
        elif reason := _RESERVED.get(_name(word)):
            raise BadInput(f"Pulumi's --{_name(word)} {reason}")
    return list(arguments)


def for_preview(arguments: Sequence[str]) -> list[str]:
    """Returns the arguments without those that only `pulumi up` takes."""
    return [word for word in arguments if word.partition("=")[0] not in _ONLY_FOR_UP]


def without_reserved(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment without the variables that would set a reserved flag."""
    reserved = {f"PULUMI_OPTION_{name.upper().replace('-', '_')}" for name in _RESERVED}
    return {name: value for name, value in environment.items() if name not in reserved}


def _name(flag: str) -> str:
    """Returns the long name of a flag, without its dashes."""
    if flag.startswith("--"):
        return flag[2:].partition("=")[0]
    short = _SHORT.match(flag)
    return _LETTERS.get(short[1], "") if short else ""
