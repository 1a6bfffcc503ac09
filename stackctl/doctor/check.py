"""The names that every check is written with, so that a check needs only one import for them."""

from ..live.fixes import note
from .findings import Check, Finding, Stage, Symptom, failed, fault, warning
from .snapshot import Snapshot

__all__ = ["Check", "Finding", "Snapshot", "Stage", "Symptom", "failed", "fault", "note", "warning"]
