"""What rules yield, and what a check returns."""

from typing import Literal, NamedTuple

from .kube.fields import Field, FieldPath, Manifest

Level = Literal["error", "warning"]


class Problem(NamedTuple):
    """A rule's verdict on the object it was given. An error means that this will break.

    `message` continues a sentence that starts with the object's kind and name. Neither it nor
    `fix` may quote anything but names and counts: Pulumi hands secrets over unmarked.

    Set `from_absence` if an object that has not been seen yet could make the verdict untrue.
    CrossGuard then holds it back until it has seen the whole stack.
    """

    level: Level
    message: str
    fix: str
    at: Field | None = None
    from_absence: bool = False


class Finding(NamedTuple):
    rule: str
    level: Level
    kind: str
    namespace: str | None
    name: str
    message: str
    fix: str
    object: Manifest
    path: FieldPath = ()
    """Keys and indices to the offending field. It may end in keys that the object omits."""
    reason: str | None = None
    """Why the finding is waived, if it is."""
    from_absence: bool = False


class Report(NamedTuple):
    findings: list[Finding]
    waived: list[Finding]

    @property
    def blocks(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)
