"""Alerts about one application, for the Prometheus Operator."""

from ..site.monitoring import MonitoringSettings
from .component import Monitoring

__all__ = ["Monitoring", "MonitoringSettings"]
