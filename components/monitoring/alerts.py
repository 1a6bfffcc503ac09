"""The alerts and their queries. Each name is the heading of a section in docs/monitoring.md."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

_BY_CONTAINER = "max by (pod, container)"
_CONTAINER = "{{ $labels.container }} in {{ $labels.pod }}"


class Alert(NamedTuple):
    """One Prometheus alerting rule. `lasting` is how long its query must hold before it fires."""

    name: str
    severity: Literal["critical", "warning", "info"]
    lasting: str
    summary: str
    query: str


def container_alerts(namespace: str, application: str) -> Iterator[Alert]:
    """Yields the alerts for containers that run out of memory or keep crashing."""
    pods = f'namespace="{namespace}", pod=~"{application}-.+"'
    yield Alert(
        "AgentStackOomKilled",
        "warning",
        "0m",
        f"{_CONTAINER} was killed for using too much memory.",
        # The reason stays until the next restart, so the alert needs a recent restart too.
        f"{_BY_CONTAINER} (increase(kube_pod_container_status_restarts_total{{{pods}}}[15m])) > 0\n"
        f"and {_BY_CONTAINER} ("
        f'kube_pod_container_status_last_terminated_reason{{{pods}, reason="OOMKilled"}}) == 1',
    )
    yield Alert(
        "AgentStackMemoryNearLimit",
        "warning",
        "10m",
        f"{_CONTAINER} uses over 90% of its memory limit.",
        f"{_BY_CONTAINER} (container_memory_working_set_bytes{{{pods}}})\n"
        f'/ {_BY_CONTAINER} (kube_pod_container_resource_limits{{{pods}, resource="memory"}})'
        " > 0.9",
    )
    backing_off = f'status_waiting_reason{{{pods}, reason="CrashLoopBackOff"}}'
    yield Alert(
        "AgentStackCrashLooping",
        "critical",
        "15m",
        f"{_CONTAINER} keeps crashing.",
        # The window bridges each attempt, during which the container is not waiting.
        "\nor ".join(
            f"{_BY_CONTAINER} (max_over_time(kube_pod_{kind}_{backing_off}[10m])) == 1"
            for kind in ("container", "init_container")
        ),
    )


def volume_filling(namespace: str, claims: Sequence[str]) -> Alert:
    """Returns the alert for a claim that is nearly out of space or inodes."""
    chosen = f'{{namespace="{namespace}", persistentvolumeclaim=~"{"|".join(claims)}"}}'
    return Alert(
        "AgentStackVolumeFilling",
        "warning",
        "10m",
        "{{ $labels.persistentvolumeclaim }} has under 15% of its space or its inodes left.",
        "\nor ".join(
            f"min by (persistentvolumeclaim) (kubelet_volume_stats_{free}{chosen}"
            f" / kubelet_volume_stats_{total}{chosen}) < 0.15"
            for free, total in (("available_bytes", "capacity_bytes"), ("inodes_free", "inodes"))
        ),
    )


def secret_not_syncing(namespace: str, names: Sequence[str], *, optional: bool) -> Alert:
    """Returns the alert for an ExternalSecret that is not ready."""
    failing = f'name=~"{"|".join(names)}", condition="Ready", status="False"'
    return Alert(
        "AgentStackOptionalSecretNotSyncing" if optional else "AgentStackSecretNotSyncing",
        "info" if optional else "warning",
        "1h" if optional else "15m",
        "The ExternalSecret {{ $labels.name }} is not syncing.",
        # Unless the scrape honours labels, `namespace` is that of External Secrets itself.
        "\nor ".join(
            f'max by (name) (externalsecret_status_condition{{{label}="{namespace}", {failing}}})'
            " == 1"
            for label in ("namespace", "exported_namespace")
        ),
    )


def database_down(namespace: str, service: str) -> Alert:
    """Returns the alert for a database that its exporter cannot reach."""
    return Alert(
        "AgentStackDatabaseDown",
        "critical",
        "5m",
        "PostgreSQL does not answer, or its exporter is not being scraped.",
        # The exporter shares the database's pod, so it often disappears instead of saying 0.
        f'absent(pg_up{{namespace="{namespace}", service="{service}"}} == 1)',
    )


def database_unready(namespace: str, stateful_set: str) -> Alert:
    """Returns `database_down`'s alert for a database with no exporter, read from its pod's
    status."""
    chosen = f'{{namespace="{namespace}", statefulset="{stateful_set}"}}'
    return database_down(namespace, stateful_set)._replace(
        summary="PostgreSQL's pod is not ready.",
        query=f"absent(kube_statefulset_status_replicas_ready{chosen} > 0)",
    )


def backup_stale(namespace: str, cron_job: str, hours: int) -> Alert:
    """Returns the alert for a CronJob that has not succeeded in this many hours."""
    chosen = f'{{namespace="{namespace}", cronjob="{cron_job}"}}'
    return Alert(
        "AgentStackBackupStale",
        "critical",
        "15m",
        f"No scheduled backup is known to have succeeded in the last {hours} hours.",
        # A CronJob that has never succeeded has no such time, so its creation counts instead.
        f"absent(time() - (max(kube_cronjob_status_last_successful_time{chosen})\n"
        f"or max(kube_cronjob_created{chosen})) < {hours} * 3600)",
    )
