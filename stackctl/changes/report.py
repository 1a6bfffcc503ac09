"""The result of a review. Nothing in it is secret."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_stack.policies import Finding
from agent_stack.policies.kube.objects import ObjectName

from .impact import Effect, Impact
from .steps import Action

UNCHECKED = "It could not be checked against the cluster"


class FieldChange(NamedTuple):
    """None stands for a field that is absent, or has its default."""

    path: str
    old: Any
    new: Any


@dataclass(frozen=True)
class Change:
    subject: ObjectName
    action: Action
    effects: list[Effect]
    """Worst first, and never empty."""
    fields: list[FieldChange]
    protected: bool
    drifted: bool = False

    @property
    def impact(self) -> Impact:
        return self.effects[0].impact

    @property
    def is_unchecked(self) -> bool:
        """Whether a live preview was not allowed to compare it with the cluster."""
        return any(effect.reason.startswith(UNCHECKED) for effect in self.effects)

    @property
    def reason(self) -> str:
        return self.effects[0].reason


class Blocker(NamedTuple):
    """An object that stops the change until its token is given."""

    subject: ObjectName
    token: str
    accepted: bool


@dataclass(frozen=True)
class Report:
    changes: list[Change]
    """Worst first."""
    findings: list[Finding] = field(default_factory=list)
    blockers: list[Blocker] = field(default_factory=list)
    unused_tokens: list[str] = field(default_factory=list)
    standing_findings: int = 0
    """How many findings both sides have."""
    failures: list[str] = field(default_factory=list)
    """Why the engine's preview did not finish. No token lets these through."""

    @property
    def impact(self) -> Impact:
        return self.changes[0].impact if self.changes else Impact.NONE

    @property
    def unaccepted(self) -> list[Blocker]:
        return [blocker for blocker in self.blockers if not blocker.accepted]

    @property
    def blocks(self) -> bool:
        return bool(self.unaccepted or self.failures)
