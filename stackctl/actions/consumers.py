"""Finds the workloads that read a Secret, and restarts them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from agent_stack.policies.kube import Manifest, containers_of, metadata_of, name_of, namespace_of

from ..live import LiveStack
from ..live.cluster import Cluster, container_statuses, wait_for
from ..live.secret_age import last_change
from ..live.workloads import secrets_read_by
from .container import current_pods

_STATEFUL_SET_SECONDS = 600


def consumers(stack: LiveStack, secret: Manifest) -> Iterator[tuple[Manifest, bool]]:
    """Yields each live server that reads the Secret, databases first, and whether it is suspended.

    A Job reads the Secret afresh, so it is not one of them.
    """
    for rendered in stack.rendered("StatefulSet", "Deployment"):
        is_beside = namespace_of(rendered) == namespace_of(secret)
        if is_beside and (live := stack.cluster.live(rendered)) and _readers(live, secret):
            # A restore scales the live workload to 0.
            yield live, 0 in (rendered["spec"].get("replicas"), live["spec"]["replicas"])


def lacks_value(cluster: Cluster, workload: Manifest, secret: Manifest, has_changed: bool) -> bool:
    """Returns whether a container started before the last change to the keys that it reads.

    Timestamps are only precise to the second, so a change that was just seen overrides them.
    """
    return any(
        has_changed or datetime.fromisoformat(started) < last_change(secret, keys)
        for pod in current_pods(cluster, workload)
        for name, keys in _readers(workload, secret)
        if (started := _last_start(pod, name))
    )


def restart(cluster: Cluster, workload: Manifest) -> None:
    """Restarts it as kubectl does. Pulumi does not own that annotation, so it leaves it be."""
    mark = {"kubectl.kubernetes.io/restartedAt": datetime.now(UTC).isoformat()}
    cluster.patch(workload, {"spec": {"template": {"metadata": {"annotations": mark}}}})


def wait_until_ready(cluster: Cluster, workload: Manifest, seconds: float | None) -> None:
    wait_for(
        lambda: (live := cluster.live(workload)) and _has_rolled_out(live),
        f"{name_of(workload)} to be ready; `stackctl doctor` says why it is not",
        seconds or workload["spec"].get("progressDeadlineSeconds", _STATEFUL_SET_SECONDS),
    )


def _readers(workload: Manifest, secret: Manifest) -> list[tuple[str, tuple[str, ...]]]:
    """Returns the name of each container that reads the Secret, with the keys that it reads."""
    return [
        (name, use.keys)
        for name, container in containers_of(workload).items()
        for use in secrets_read_by(container, workload)
        if use.name == name_of(secret)
    ]


def _last_start(pod: Manifest, container: str) -> str | None:
    """Returns when the container last started, or None if it has yet to start."""
    status = container_statuses(pod).get(container, {})
    states = (*status.get("state", {}).values(), *status.get("lastState", {}).values())
    return next((it["startedAt"] for it in states if it.get("startedAt")), None)


def _has_rolled_out(workload: Manifest) -> bool:
    status, wanted = workload["status"], workload["spec"]["replicas"]
    return status.get("observedGeneration") == metadata_of(workload)["generation"] and all(
        status.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "readyReplicas")
    )
