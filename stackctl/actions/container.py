"""Finds a ready container of a workload, and runs commands in it."""

from dataclasses import dataclass

from agent_stack.policies.kube import Manifest, is_terminating, name_of, namespace_of

from ..errors import Failure
from ..live.cluster import REPLY_SECONDS, SECRET, Cluster, Executed, Forbidden, container_statuses
from ..live.redaction import redact, secret_values
from ..live.workloads import active_pods


@dataclass(frozen=True)
class ReadyContainer:
    """A container in a live pod that is ready to run commands."""

    cluster: Cluster
    pod: Manifest
    name: str

    def run(
        self, *command: str, stdin: str | None = None, seconds: float = REPLY_SECONDS
    ) -> Executed:
        return self.cluster.execute(self.pod, self.name, command, stdin=stdin, timeout=seconds)

    def command_line(self, *command: str) -> str:
        """Returns the kubectl command with which the user can run a command here."""
        place = ("-n", namespace_of(self.pod), "exec", name_of(self.pod), "-c", self.name)
        return self.cluster.kubectl(*place, "--", *command)

    def quote(self, output: str) -> str:
        """Returns a program's output with secrets hidden. All quoted output must pass here."""
        try:
            secrets = self.cluster.list(SECRET, namespace_of(self.pod))
        except Forbidden:
            return "(left out, as it cannot be compared with the Secrets' values)"
        return f'"{redact(output, secret_values(secrets))}"'


def current_pods(cluster: Cluster, workload: Manifest) -> list[Manifest]:
    """Returns the workload's pods that have not ended and are not terminating."""
    return [pod for pod in active_pods(cluster, workload) if not is_terminating(pod)]


def ready_container(cluster: Cluster, workload: Manifest, name: str) -> ReadyContainer:
    for pod in current_pods(cluster, workload):
        if container_statuses(pod).get(name, {}).get("ready"):
            return ReadyContainer(cluster, pod, name)
    why = "`stackctl doctor` says why" if workload["spec"].get("replicas", 1) else "it is suspended"
    raise Failure(f"no pod of {name_of(workload)} is ready: {why}")
