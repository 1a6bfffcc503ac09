"""The read-only requests that the doctor can send to a cluster. Equal ones are sent once."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import namespace_of

from ..live.cluster import Cluster, Executed, Kind

Answer = TypeVar("Answer", covariant=True)
_LOG_LINES = 100
_LOG_BYTES = 500_000
_EXEC_SECONDS = 4


class Question(Protocol[Answer]):
    """A hashable description of one request, under which a snapshot keeps the answer."""

    def send(self, cluster: Cluster) -> Answer: ...


@dataclass(frozen=True)
class Listing:
    """Asks for all objects of a kind, in one namespace or in every namespace."""

    kind: Kind
    namespace: str | None = None

    @classmethod
    def of(cls, obj: Manifest) -> "Listing":
        """Returns the listing that would contain the object."""
        return cls(Kind.of(obj), namespace_of(obj) or None)

    def send(self, cluster: Cluster) -> list[Manifest]:
        return cluster.list(self.kind, self.namespace)


@dataclass(frozen=True)
class Lookup:
    """Asks for one object, where listing its namespace would need a wider permission."""

    kind: Kind
    name: str
    namespace: str | None = None

    def send(self, cluster: Cluster) -> Manifest | None:
        return cluster.get(self.kind, self.name, self.namespace)


@dataclass(frozen=True)
class Log:
    """Asks for the end of a container's log, optionally of just its last `seconds`."""

    namespace: str
    pod: str
    container: str
    previous: bool = False
    seconds: int | None = None

    def send(self, cluster: Cluster) -> str:
        limits = {"tailLines": _LOG_LINES, "limitBytes": _LOG_BYTES}
        limits |= {"sinceSeconds": self.seconds} if self.seconds else {}
        text = cluster.log(_pod(self), self.container, previous=self.previous, **limits)
        # A line that the limit cut short may end in half a secret, which would not be recognised.
        return text.rpartition("\n")[0] if len(text.encode()) >= _LOG_BYTES else text


@dataclass(frozen=True)
class Exec:
    """Asks for the output of a command in a container. The command must change nothing."""

    namespace: str
    pod: str
    container: str
    command: tuple[str, ...]

    def send(self, cluster: Cluster) -> Executed:
        return cluster.execute(_pod(self), self.container, self.command, timeout=_EXEC_SECONDS)


def _pod(question: Log | Exec) -> Manifest:
    return {"metadata": {"name": question.pod, "namespace": question.namespace}}
