"""The `Problem` that a rule yields, and the `Finding` and `Report` that a check makes of it."""

from typing import Literal, NamedTuple

from .kube import Field, FieldPath, Manifest, ObjectName

Level = Literal["error", "warning"]
Status = Literal["new", "fixed", "waived"]


class Problem(NamedTuple):
    """What a rule finds wrong with the object it was given. An error means that it will break.

    `message` continues a sentence that starts with the object's kind and name. Neither it nor `fix`
    may quote anything but names and counts, because Pulumi hands secrets over unmarked.

    Set `from_absence` if an object that has not been seen yet could make the problem go away.
    CrossGuard then holds it back until it has seen the whole stack.
    """

    level: Level
    message: str
    fix: str
    at: Field | None = None
    from_absence: bool = False


class Finding(NamedTuple):
    """One problem with one object, under the id of the rule that found it."""

    rule: str
    level: Level
    kind: str
    namespace: str | None
    name: str
    message: str
    fix: str
    object: Manifest
    """The manifest that was checked. It may hold secrets, so it is empty in stackctl's reports."""
    path: FieldPath = ()
    """Keys and indices to the offending field. It may end in keys that the object omits."""
    reason: str | None = None
    """The reason given in the waiver, if the finding is waived."""
    from_absence: bool = False
    """Whether an object that has not been seen yet could make the finding untrue."""
    file: str = ""
    line: int = 0
    """The line of the offending field in `file`. stackctl fills in both, where it knows them."""
    status: Status | None = None
    """What a change does to the finding. It is set only in the review of a change."""

    @property
    def subject(self) -> ObjectName:
        return ObjectName(self.kind, self.namespace, self.name)

    @property
    def blocks(self) -> bool:
        """Whether it is an error that is neither waived nor fixed."""
        is_open = self.status == "new" if self.status else self.reason is None
        return is_open and self.level == "error"


class Report(NamedTuple):
    """The result of a check, with the waived findings kept apart from the others."""

    findings: list[Finding]
    waived: list[Finding]

    @property
    def blocks(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)
