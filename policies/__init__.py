"""Rules that stop known Kubernetes outages. `check` runs them on plain objects, without Pulumi."""

from . import former_paths  # noqa: F401 - Before the rules, which may import by those paths.
from .checker import check
from .findings import Finding, Report
from .kube import UNKNOWN

__all__ = ["UNKNOWN", "Finding", "Report", "check"]
