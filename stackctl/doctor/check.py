"""What a check is, and the names that every check is written with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..live.fixes import note
from .findings import Finding, Stage, Symptom, failed, fault, warning
from .snapshot import Snapshot

__all__ = ["Check", "Finding", "Snapshot", "Stage", "Symptom", "failed", "fault", "note", "warning"]

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Check(Generic[Subject]):
    """One of the doctor's checks: `examine` is called for each subject, and yields its faults."""

    id: str
    subjects: Callable[[Snapshot], Iterable[tuple[str, Subject]]]
    """Gives a label and a subject for each thing to examine. They come from the render."""
    examine: Callable[[Subject, Snapshot], Iterable[Finding]]
    healthy: str
    """The sentence to report for a subject in which `examine` finds no fault."""
