"""A ready container of the stack, to run commands in."""

from dataclasses import dataclass

from agent_stack.policies.kube.fields import Manifest

from ..errors import Failure
from ..live.cluster import (
    POD,
    REPLY_SECONDS,
    SECRET,
    Cluster,
    Executed,
    Forbidden,
    container_statuses,
    is_finished,
)
from ..live.redaction import redact, secret_values


@dataclass(frozen=True)
class Container:
    cluster: Cluster
    pod: Manifest
    name: str

    def run(self, *command: str, seconds: float = REPLY_SECONDS) -> Executed:
        return self.cluster.execute(self.pod, self.name, command, timeout=seconds)

    def command_line(self, *command: str) -> str:
        """For the user to paste."""
        metadata = self.pod["metadata"]
        place = ("-n", metadata["namespace"], "exec", metadata["name"], "-c", self.name)
        return self.cluster.kubectl(*place, "--", *command)

    def quote(self, output: str) -> str:
        """The only way for a program's own words into a message."""
        try:
            secrets = self.cluster.list(SECRET, self.pod["metadata"]["namespace"])
        except Forbidden:
            return "(left out, as it cannot be compared with the Secrets' values)"
        return f'"{redact(output, secret_values(secrets))}"'


def pods_of(cluster: Cluster, workload: Manifest) -> list[Manifest]:
    """Without those that have ended or are on their way out."""
    labels = workload["spec"]["selector"]["matchLabels"]
    return [
        pod
        for pod in cluster.list(POD, workload["metadata"]["namespace"], labels)
        if "deletionTimestamp" not in pod["metadata"] and not is_finished(pod)
    ]


def ready_container(cluster: Cluster, workload: Manifest, name: str) -> Container:
    for pod in pods_of(cluster, workload):
        if container_statuses(pod).get(name, {}).get("ready"):
            return Container(cluster, pod, name)
    why = "`stackctl doctor` says why" if workload["spec"]["replicas"] else "it is suspended"
    raise Failure(f"no pod of {workload['metadata']['name']} is ready: {why}")


def containers_of(workload: Manifest) -> list[Manifest]:
    return list(workload["spec"]["template"]["spec"]["containers"])
