"""All that the doctor may ask of a cluster. Equal questions are asked once."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from agent_stack.policies.kube.fields import Manifest

from ..live.cluster import Cluster, Executed, Kind

Answer = TypeVar("Answer", covariant=True)
_LOG_LINES = 100
_LOG_BYTES = 500_000
_EXEC_SECONDS = 4


class Question(Protocol[Answer]):
    def put(self, cluster: Cluster) -> Answer: ...


@dataclass(frozen=True)
class Listing:
    kind: Kind
    namespace: str | None = None

    def put(self, cluster: Cluster) -> list[Manifest]:
        return cluster.list(self.kind, self.namespace)


@dataclass(frozen=True)
class Lookup:
    kind: Kind
    name: str
    namespace: str | None = None

    def put(self, cluster: Cluster) -> Manifest | None:
        return cluster.get(self.kind, self.name, self.namespace)


@dataclass(frozen=True)
class Log:
    namespace: str
    pod: str
    container: str
    previous: bool = False
    seconds: int | None = None

    def put(self, cluster: Cluster) -> str:
        options = {
            "container": self.container,
            "previous": str(self.previous).lower(),
            "tailLines": str(_LOG_LINES),
            "limitBytes": str(_LOG_BYTES),
        } | ({"sinceSeconds": str(self.seconds)} if self.seconds else {})
        text = cluster.read(f"api/v1/namespaces/{self.namespace}/pods/{self.pod}/log", options)
        # A line that the limit cut short may end in half a secret, which would not be recognised.
        return text.rpartition("\n")[0] if len(text.encode()) >= _LOG_BYTES else text


@dataclass(frozen=True)
class Exec:
    """The command must change nothing."""

    namespace: str
    pod: str
    container: str
    command: tuple[str, ...]

    def put(self, cluster: Cluster) -> Executed:
        pod = {"metadata": {"name": self.pod, "namespace": self.namespace}}
        return cluster.execute(pod, self.container, self.command, timeout=_EXEC_SECONDS)
