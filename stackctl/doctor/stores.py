"""The secret stores that a stack reads from, and the ExternalSecrets that read them."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import ObjectName, name_of, namespace_of

from ..live.cluster import Kind, condition
from ..live.fixes import note, steps
from ..live.workloads import target_of
from .snapshot import Snapshot


class Store(NamedTuple):
    """The SecretStore or ClusterSecretStore that an ExternalSecret names."""

    kind: Kind
    name: str
    namespace: str | None

    @classmethod
    def of(cls, external: Manifest) -> "Store | None":
        if not (reference := external["spec"].get("secretStoreRef")):
            return None
        name = reference.get("kind", "SecretStore")
        kind = Kind(external["apiVersion"], name, namespaced=name == "SecretStore")
        namespace = namespace_of(external) if kind.namespaced else None
        return cls(kind, reference["name"], namespace)

    @property
    def object_name(self) -> ObjectName:
        return ObjectName(self.kind.name, self.namespace, self.name)

    @property
    def label(self) -> str:
        return str(self.object_name)

    def live(self, snapshot: Snapshot) -> Manifest | None:
        return snapshot.get(self.kind, self.name, self.namespace)

    def has_readers(self, snapshot: Snapshot) -> bool:
        """Returns whether one of the stack's ExternalSecrets that reads from it is deployed."""
        rendered = snapshot.objects("ExternalSecret")
        return any(Store.of(each) == self and snapshot.live(each) for each in rendered)

    def outage(self, live: Manifest, snapshot: Snapshot) -> tuple[str, str]:
        """Returns the cause and the fix to report for a store that is not Ready."""
        said = snapshot.quote(condition(live).get("message", "it has no status"))
        return f"The secret store is not Ready: {said}.", steps(
            note("Check that its server is up and its credentials hold. The events say which:"),
            snapshot.fixes.on(live, "describe"),
        )


def stores(snapshot: Snapshot) -> Iterator[tuple[str, Store]]:
    used = map(Store.of, snapshot.objects("ExternalSecret"))
    return ((store.label, store) for store in dict.fromkeys(used) if store)


def external_secret_of(secret: ObjectName, snapshot: Snapshot) -> Manifest | None:
    """Returns the rendered ExternalSecret that writes a Secret, if there is one."""
    for external in snapshot.objects("ExternalSecret"):
        if (namespace_of(external), target_of(external)) == (secret.namespace, secret.name):
            return external
    return None


def resync(external: Manifest, snapshot: Snapshot) -> str:
    return snapshot.fixes.stackctl("resync", name_of(external))
