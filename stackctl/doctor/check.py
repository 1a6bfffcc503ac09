"""The names that every check is written with, so that a check needs only one import for them."""

from collections.abc import Iterator

from ..live.fixes import note
from .findings import Check, Finding, Stage, Symptom, failed, fault, warning
from .snapshot import Snapshot

__all__ = [
    "Check",
    "Finding",
    "Findings",
    "Snapshot",
    "Stage",
    "Symptom",
    "failed",
    "fault",
    "note",
    "warning",
]

Findings = Iterator[Finding]
"""What a check returns: it yields each fault that it finds."""
