"""The secret stores that a stack reads from, and the Secrets that it makes."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_stack.policies.kube.fields import Manifest

from ..live.cluster import Kind, condition
from ..live.fixes import note, steps
from ..live.workloads import target_of
from .findings import named
from .snapshot import Snapshot


class Store(NamedTuple):
    kind: Kind
    name: str
    namespace: str | None

    @classmethod
    def of(cls, external: Manifest) -> "Store | None":
        if not (reference := external["spec"].get("secretStoreRef")):
            return None
        name = reference.get("kind", "SecretStore")
        kind = Kind(external["apiVersion"], name, namespaced=name == "SecretStore")
        namespace = external["metadata"]["namespace"] if kind.namespaced else None
        return cls(kind, reference["name"], namespace)

    @property
    def label(self) -> str:
        return named(self.kind.name, self.name, self.namespace)

    def live(self, snapshot: Snapshot) -> Manifest | None:
        return snapshot.get(self.kind, self.name, self.namespace)

    def has_readers(self, snapshot: Snapshot) -> bool:
        rendered = snapshot.rendered("ExternalSecret")
        return any(Store.of(each) == self and snapshot.live(each) for _, each in rendered)

    def outage(self, live: Manifest, snapshot: Snapshot) -> tuple[str, str]:
        """The cause and the fix."""
        said = snapshot.quote(condition(live).get("message", "it has no status"))
        return f"The secret store is not Ready: {said}.", steps(
            note("Check that its server is up and its credentials hold. The events say which:"),
            snapshot.fixes.on(live, "describe"),
        )


def stores(snapshot: Snapshot) -> Iterator[tuple[str, Store]]:
    used = (Store.of(external) for _, external in snapshot.rendered("ExternalSecret"))
    return ((store.label, store) for store in dict.fromkeys(used) if store)


def maker_of(name: str, namespace: str, snapshot: Snapshot) -> Manifest | None:
    """The rendered ExternalSecret that makes a Secret."""
    for _, external in snapshot.rendered("ExternalSecret"):
        if (target_of(external), external["metadata"]["namespace"]) == (name, namespace):
            return external
    return None


def resync(external: Manifest, snapshot: Snapshot) -> str:
    return snapshot.fixes.stackctl("resync", external["metadata"]["name"])
