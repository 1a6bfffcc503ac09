"""Finds the workloads that read a Secret, and restarts them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import containers_of, metadata_of, name_of, namespace_of

from ..live import LiveStack
from ..live.cluster import Cluster, container_statuses, wait_for
from ..live.secret_age import last_change
from ..live.workloads import secrets_read_by
from .container import current_pods

_STATEFUL_SET_SECONDS = 600


@dataclass(frozen=True)
class Consumer:
    """A live Deployment or StatefulSet that reads a certain Secret."""

    cluster: Cluster
    workload: Manifest
    is_suspended: bool
    starts: list[tuple[datetime, tuple[str, ...]]]
    """When each container started, and the keys that it read then. No keys means all of them."""

    @property
    def name(self) -> str:
        return name_of(self.workload)

    def is_older_than(self, secret: Manifest) -> bool:
        return any(started < last_change(secret, keys) for started, keys in self.starts)

    def restart(self) -> None:
        """Restarts it as kubectl does. Pulumi does not own that annotation, so it leaves it be."""
        mark = {"kubectl.kubernetes.io/restartedAt": datetime.now(UTC).isoformat()}
        template = {"metadata": {"annotations": mark}}
        self.cluster.patch(self.workload, {"spec": {"template": template}})

    def wait_until_ready(self, seconds: float | None) -> None:
        wait_for(
            lambda: (live := self.cluster.live(self.workload)) and _has_rolled_out(live),
            f"{self.name} to be ready; `stackctl doctor` says why it is not",
            seconds or self.workload["spec"].get("progressDeadlineSeconds", _STATEFUL_SET_SECONDS),
        )


def consumers(stack: LiveStack, secret: str, namespace: str) -> Iterator[Consumer]:
    """Yields the Secret's consumers, databases first. A Job reads it afresh, so it is not one."""
    cluster = stack.cluster
    for rendered in stack.rendered("StatefulSet", "Deployment"):
        live = cluster.live(rendered) if namespace_of(rendered) == namespace else None
        if live and (readers := _readers(live, secret)):
            starts = [
                (datetime.fromisoformat(started), keys)
                for pod in current_pods(cluster, live)
                for name, keys in readers
                if (started := _last_start(pod, name))
            ]
            # A restore scales the live workload to 0.
            is_suspended = 0 in (rendered["spec"].get("replicas"), live["spec"]["replicas"])
            yield Consumer(cluster, live, is_suspended, starts)


def _readers(workload: Manifest, secret: str) -> list[tuple[str, tuple[str, ...]]]:
    """Returns the name of each container that reads the Secret, with the keys that it reads."""
    return [
        (name, use.keys)
        for name, container in containers_of(workload).items()
        for use in secrets_read_by(container, workload)
        if use.name == secret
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
