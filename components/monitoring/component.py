"""The PrometheusRule and the ServiceMonitors of one application."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pulumi

from ..component import NamespacedComponent, require_plain
from ..core.manifests import Manifest, manifest, name_of, target_of
from ..core.outputs import concat
from ..core.problems import InvalidSetting, SettingsError
from ..external_secret import OPTIONAL
from ..patched_pod import containers_of
from ..postgres.component import METRICS, METRICS_PORT_NAME
from ..service import main_port
from ..site import Site
from ..site.monitoring import MonitoringSettings
from . import alerts
from .schedule import hours_between_runs

_API = "monitoring.coreos.com/v1"


class Monitoring(NamespacedComponent):
    """Alerts and ServiceMonitors for the Prometheus Operator, derived from a list of manifests.

    It watches the pods named `<name>-...`. Among `objects` it watches the ExternalSecrets, the
    CronJobs, the metrics Services and the claims that workloads mount. With `quiet`, it declares no
    alerts.

    Example:
        settings = MonitoringSettings(runbook_url="https://example.com/monitoring")
        site = Site(monitoring=settings)  # So that the metrics Service gets labels.
        database = Postgres("wiki-db", PostgresSettings(), namespace="wiki", site=site)
        Monitoring("wiki", settings, namespace="wiki", objects=database.objects)
    """

    def __init__(
        self,
        name: str,
        settings: MonitoringSettings,
        *,
        namespace: str,
        objects: Sequence[Manifest],
        quiet: bool = False,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Monitoring", name, namespace, site, opts)
        self.settings = settings.with_checked_outputs(name)
        require_plain(name, quiet=quiet)
        self._by_kind: defaultdict[str, list[Manifest]] = defaultdict(list)
        for each in objects:
            self._by_kind[each["kind"]].append(each)
        self._workloads = self._by_kind["Deployment"] + self._by_kind["StatefulSet"]

        common = self.site.conventions.labels
        for service in filter(self._is_served, self._exporters()):
            self._declare("ServiceMonitor", name_of(service), _scrape(service, common))
        rules = [self._rule(alert) for alert in self._alerts()]
        if not quiet:
            self._declare("PrometheusRule", name, {"groups": [{"name": name, "rules": rules}]})
        self.register_outputs({})

    def _exporters(self) -> list[Manifest]:
        return [
            service
            for service in self._by_kind["Service"]
            if service["metadata"].get("labels", {}).items() >= METRICS.items()
            or name_of(service).endswith("-postgresql-metrics")
        ]

    def _is_served(self, service: Manifest) -> bool:
        """Returns False if a patch has removed the container port that the Service sends to."""
        target = main_port(service, METRICS_PORT_NAME).get("targetPort")
        return not (self._workloads and isinstance(target, str)) or any(
            port.get("name") == target
            for workload in self._workloads
            for container in containers_of(workload["spec"]["template"])
            for port in container.get("ports", ())
        )

    def _claims(self) -> list[str]:
        declared = [*map(name_of, self._by_kind["PersistentVolumeClaim"])]
        mounted = [claim for workload in self._workloads for claim in _mounted_claims(workload)]
        kept = [claim for claim in declared if claim in mounted or not self._workloads]
        return list(dict.fromkeys(kept + mounted))

    def _alerts(self) -> Iterator[alerts.Alert]:
        namespace = self.namespace
        yield from alerts.container_alerts(namespace, self.name)
        if claims := self._claims():
            yield alerts.volume_filling(namespace, claims)
        for optional in (False, True):
            secrets = (it for it in self._by_kind["ExternalSecret"] if _is_optional(it) == optional)
            if names := [*map(name_of, secrets)]:
                yield alerts.secret_not_syncing(namespace, names, optional=optional)
        for service in self._exporters():
            if self._is_served(service):
                yield alerts.database_down(namespace, name_of(service))
            else:
                yield alerts.database_unready(namespace, name_of(service).removesuffix("-metrics"))
        for cron_job in self._by_kind["CronJob"]:
            hours = self.settings.backup_max_age_hours or _hours_between_successes(cron_job)
            yield alerts.backup_stale(namespace, name_of(cron_job), hours)

    def _rule(self, alert: alerts.Alert) -> Manifest:
        runbook = concat(self.settings.runbook_url, f"#{alert.name.lower()}")
        return {
            "alert": alert.name,
            "expr": alert.query,
            "for": alert.lasting,
            "labels": {
                "severity": alert.severity,
                "namespace": self.namespace,
                "application": self.name,
            },
            "annotations": {"summary": alert.summary, "runbook_url": runbook},
        }

    def _declare(self, kind: str, name: str, spec: Manifest) -> None:
        labels = self.settings.labels
        self.declare(manifest(_API, kind, name, self.namespace, labels=labels, spec=spec))


def _scrape(service: Manifest, common: Mapping[str, str]) -> Manifest:
    """Returns the spec of a ServiceMonitor that finds this Service by its own labels."""
    labels = {k: it for k, it in service["metadata"].get("labels", {}).items() if k not in common}
    port = main_port(service, METRICS_PORT_NAME)
    if not (labels and port.get("name")):
        cause = "a ServiceMonitor needs this Service to keep a label and a named port"
        raise SettingsError([InvalidSetting(("patches", target_of(service)), cause)])
    return {"selector": {"matchLabels": labels}, "endpoints": [{"port": port["name"]}]}


def _mounted_claims(workload: Manifest) -> Iterator[str]:
    spec = workload["spec"]
    # A StatefulSet's claim template wins over a volume of the same name.
    templates = [*map(name_of, spec.get("volumeClaimTemplates", ()))]
    for ordinal in range(spec.get("replicas") or 1):
        yield from (f"{template}-{name_of(workload)}-{ordinal}" for template in templates)
    for volume in spec["template"]["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume and volume["name"] not in templates:
            yield volume["persistentVolumeClaim"]["claimName"]


def _is_optional(secret: Manifest) -> bool:
    return bool(secret["metadata"].get("annotations", {}).items() >= OPTIONAL.items())


def _hours_between_successes(cron_job: Manifest) -> int:
    spec = cron_job["spec"]
    if not (hours := hours_between_runs(spec["schedule"])):
        cause = f"required, since no limit follows from the schedule '{spec['schedule']}'"
        raise SettingsError([InvalidSetting(("monitoring", "backupMaxAgeHours"), cause)])
    seconds: int = spec["jobTemplate"]["spec"].get("activeDeadlineSeconds", 0)
    return hours + math.ceil(seconds / 3600)
