"""Defines why an adoption may not go ahead, and what the user has agreed to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agent_stack.policies.kube import ObjectName


@dataclass(frozen=True)
class Refusal:
    """One reason to stop, with the ways to clear it."""

    check: str
    """The id that the report prints, such as `argo-cd`."""
    subject: ObjectName
    causes: list[str]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The values to set in the stack file, by dotted path."""
    commands: tuple[str, ...] = ()
    """Shell commands to run in order. Each may run only if the one before it succeeded."""
    flags: str = ""
    """The flags to add to `stackctl adopt`."""
    advice: str = ""
    """A step that no setting or command can take, or an alternative to those."""


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to on the command line."""

    retired: frozenset[str] = frozenset()
    migration: bool = False
    tokens: frozenset[str] = frozenset()
