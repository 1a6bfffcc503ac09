"""Finds out which stacks have their GitHub environments set up.

A job that names a missing environment makes GitHub create it, with no protection at all.
"""

import re
from collections.abc import Mapping

from .api import Repository

PREVIEW_SUFFIX = "-preview"

ProtectionRules = Mapping[str, set[str]]
"""The types of each environment's protection rules, by the environment's name in lower case."""

_STACK_NAME = re.compile(r"\w[-\w.]*", re.ASCII)


def protection_rules(repository: Repository) -> ProtectionRules:
    return {
        it["name"].lower(): {rule["type"] for rule in it.get("protection_rules") or ()}
        for it in repository.each("environments", under="environments")
    }


def is_set_up(stack: str, rules: ProtectionRules) -> bool:
    """Returns whether the stack has at least one of its two environments."""
    return not rules.keys().isdisjoint({stack.lower(), stack.lower() + PREVIEW_SUFFIX})


def why_not_ready(stack: str, rules: ProtectionRules, *, deploying: bool) -> str | None:
    """Returns why the stack cannot be previewed unattended or deployed with approval, if so."""
    preview = stack + PREVIEW_SUFFIX
    if not _STACK_NAME.fullmatch(stack):
        return "its name may hold only letters, digits, '_', '-' and '.'"
    if preview.lower() not in rules:
        return f"there is no environment {preview}"
    if rules[preview.lower()] - {"branch_policy"}:
        return f"the environment {preview} makes jobs wait, and should only limit branches"
    if deploying and "required_reviewers" not in rules.get(stack.lower(), ()):
        return f"there is no environment {stack} with required reviewers"
    return None
