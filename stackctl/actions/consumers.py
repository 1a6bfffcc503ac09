"""The workloads that read a Secret, and their restart."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from agent_stack.policies.kube.fields import Manifest

from ..live import LiveStack
from ..live.cluster import Cluster, container_statuses, wait_for
from ..live.secret_age import last_change
from ..live.workloads import secrets_read_by
from .container import containers_of, pods_of

_STATEFUL_SET_SECONDS = 600


@dataclass(frozen=True)
class Consumer:
    cluster: Cluster
    workload: Manifest
    is_suspended: bool
    starts: list[tuple[datetime, tuple[str, ...]]]
    """When each container read the Secret, and which keys. Empty keys mean all."""

    @property
    def name(self) -> str:
        return str(self.workload["metadata"]["name"])

    def is_older_than(self, secret: Manifest) -> bool:
        return any(started < last_change(secret, keys) for started, keys in self.starts)

    def restart(self) -> None:
        """As kubectl does. Pulumi does not own that annotation, so it never undoes it."""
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
    """Databases first. Jobs are left out, as each run reads the Secret afresh."""
    cluster = stack.cluster
    for rendered in (*stack.rendered("StatefulSet"), *stack.rendered("Deployment")):
        live = cluster.live(rendered) if rendered["metadata"]["namespace"] == namespace else None
        if live and (readers := _readers(live, secret)):
            starts = [
                (datetime.fromisoformat(started), keys)
                for pod in pods_of(cluster, live)
                for name, keys in readers
                if (started := _last_start(pod, name))
            ]
            # A restore holds the live one at 0.
            is_suspended = 0 in (rendered["spec"]["replicas"], live["spec"]["replicas"])
            yield Consumer(cluster, live, is_suspended, starts)


def _readers(workload: Manifest, secret: str) -> list[tuple[str, tuple[str, ...]]]:
    pod = workload["spec"]["template"]["spec"]
    return [
        (container["name"], use.keys)
        for container in (*pod.get("initContainers", []), *containers_of(workload))
        for use in secrets_read_by(container, workload)
        if use.name == secret
    ]


def _last_start(pod: Manifest, container: str) -> str | None:
    """None for a container that has yet to start, and will then get the present value."""
    status = container_statuses(pod).get(container, {})
    states = (*status.get("state", {}).values(), *status.get("lastState", {}).values())
    return next((it["startedAt"] for it in states if it.get("startedAt")), None)


def _has_rolled_out(workload: Manifest) -> bool:
    status, wanted = workload["status"], workload["spec"]["replicas"]
    return status.get("observedGeneration") == workload["metadata"]["generation"] and all(
        status.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "readyReplicas")
    )
