"""Finds a container that was killed because it took too long to stop, which gives exit 137."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from agent_stack.policies.kube import Manifest, metadata_of

from ...live.cluster import container_statuses
from ..check import Check, Findings, Snapshot, note, warning
from ..snapshot import moment, time_of
from ..workloads import Container, containers

_EARLY, _LATE = timedelta(seconds=2), timedelta(seconds=30)


def expired(container: Container, pod: Manifest) -> bool:
    """Returns whether the container in this pod was killed as its grace period ended."""
    status = container_statuses(pod).get(container.name, {})
    ends = (status.get(field, {}).get("terminated") for field in ("state", "lastState"))
    end: Manifest = next(filter(None, ends), {})
    if end.get("exitCode") != 137 or end.get("reason") == "OOMKilled":
        return False
    return pod["status"].get("reason") != "Evicted" and any(
        deadline - _EARLY <= moment(end.get("finishedAt")) <= deadline + _LATE
        for deadline in _deadlines(container, pod)
    )


def _deadlines(container: Container, pod: Manifest) -> Iterator[datetime]:
    if deadline := metadata_of(pod).get("deletionTimestamp"):
        yield moment(deadline)
    for event in container.snapshot.events(pod, "Killing"):
        if event.get("message") == f"Stopping container {container.name}":
            yield time_of(event) + timedelta(seconds=pod["spec"]["terminationGracePeriodSeconds"])


def examine(container: Container, snapshot: Snapshot) -> Findings:
    workload = container.workload
    if not (pod := next((it for it in workload.pods if expired(container, it)), None)):
        return
    seconds = pod["spec"]["terminationGracePeriodSeconds"]
    where = snapshot.fixes.where(workload.rendered, "patches")
    yield warning(
        f"It was told to stop, and killed (exit 137) when its grace period of {seconds} s ran out."
        " Memory was not the cause.",
        snapshot.fixes.change(workload.rendered, "graceSeconds", seconds * 2, "grace_seconds")
        if workload.is_paperclip
        else note(f"Raise terminationGracePeriodSeconds {where}."),
        explains=[container.unready, workload.unstarted] if pod is workload.pod else [],
    )


CHECK = Check(
    "grace-period-expired",
    containers,
    examine,
    "No kill at the end of a grace period is on record.",
)
