"""The settings of alerts and metrics."""

from pydantic import Field

from ..core.scalars import Labels, Url
from ..core.settings import OrOutput, Settings


class MonitoringSettings(Settings):
    """Alerts and metrics for each application, through the Prometheus Operator."""

    runbook_url: OrOutput[Url]
    """The URL of your copy of `docs/monitoring.md`. Each alert links to its section there."""
    labels: Labels = Field(default_factory=dict)
    """The labels by which your Prometheus picks ServiceMonitors and PrometheusRules."""
    backup_max_age_hours: int | None = Field(default=None, ge=1, le=8784)
    """How old the last backup may be before an alert fires. Defaults to the schedule's hour, day,
    week or month, plus the backup's timeout."""
