from pydantic import Field

from ..core.scalars import Labels, Url
from ..core.settings import OrOutput, Settings


class MonitoringSettings(Settings):
    runbook_url: OrOutput[Url]
    """Where your copy of `docs/monitoring.md` can be read. Each alert links its section."""
    labels: Labels = Field(default_factory=dict)
    """The labels by which your Prometheus picks ServiceMonitors and PrometheusRules."""
    backup_max_age_hours: int | None = Field(default=None, ge=1, le=8784)
    """A backup is stale after this long. Defaults to the schedule's hour, day, week or month, plus
    the backup's timeout."""
