"""PostgreSQL has started and is not Ready, or Paperclip is left waiting for it."""

from collections.abc import Iterator

from ...live.fixes import note, steps
from ..findings import Check, Finding
from ..snapshot import Inconclusive, Snapshot
from ..workloads import Container, LiveWorkload, workloads
from .pod_not_started import is_started

ID = "database-not-ready"
_WAITER = "wait-for-database"


def _concerned(snapshot: Snapshot) -> Iterator[tuple[str, LiveWorkload]]:
    for name, workload in workloads(snapshot):
        if workload.is_database or any(it.name == _WAITER for it in workload.containers):
            yield name, workload


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Iterator[Finding]:
    if not is_started(workload):
        raise Inconclusive
    if workload.is_database and workload.failing:
        first = workload.failing[0]
        yield Finding(
            ID,
            workload.label,
            "failed",
            f"PostgreSQL takes no connections through its Service, as {first.why_unready()}.",
            first.show_log(),
            explains=[workload.without_database],
            follows=[first.unready],
        )
    elif (waiter := Container(workload, _WAITER)).is_running:
        yield unreachable(waiter, f"The container {_WAITER} is still waiting for PostgreSQL.")


def unreachable(container: Container, cause: str) -> Finding:
    """It stands only if nothing is wrong with the stack's own database."""
    workload = container.workload
    return Finding(
        ID,
        workload.label,
        container.severity,
        cause,
        steps(
            note("Check the database's address, and any network policy between the two."),
            container.show_log(),
        ),
        explains=container.outage,
        follows=[workload.without_database],
    )


CHECK = Check(ID, _concerned, examine, "Nothing is waiting for the database.")
