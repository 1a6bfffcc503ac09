"""Finds a PostgreSQL that has started and is not Ready, or a Paperclip that waits for it."""

from agent_stack.policies.kube import containers_of

from ..check import Check, Finding, Findings, Snapshot, failed, fault, note
from ..snapshot import Inconclusive
from ..workloads import Container, LiveWorkload, workloads_where
from .pod_not_started import is_started

ID = "database-not-ready"
_WAITER = "wait-for-database"


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    if not is_started(workload):
        raise Inconclusive
    if workload.is_database and workload.failing:
        first = workload.failing[0]
        yield failed(
            f"PostgreSQL takes no connections through its Service, as {first.why_unready()}.",
            first.show_log(),
            explains=[workload.without_database],
            follows=[first.unready],
        )
    elif (waiter := Container(workload, _WAITER)).is_running:
        yield unreachable(waiter, f"The container {_WAITER} is still waiting for PostgreSQL.")


def unreachable(container: Container, cause: str) -> Finding:
    """Returns the finding for a lost database. A fault of the database itself replaces it."""
    return fault(
        container.severity,
        cause,
        note("Check the database's address, and any network policy between the two."),
        container.show_log(),
        about=container.workload.label,
        check=ID,
        explains=container.outage,
        follows=[container.workload.without_database],
    )


_concerned = workloads_where(lambda it: it.is_database or _WAITER in containers_of(it.rendered))
CHECK = Check(ID, _concerned, examine, "Nothing is waiting for the database.")
