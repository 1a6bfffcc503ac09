"""The secret stores that a stack reads from, and the ExternalSecrets that read them."""

from agent_stack.policies.kube import Manifest, ObjectName, describe, name_of, namespace_of

from ..live.cluster import Kind, condition
from ..live.fixes import note
from ..live.workloads import target_of
from .findings import Finding, Stage, Symptom, failed
from .snapshot import Snapshot


def store_of(external: Manifest) -> Manifest | None:
    """Returns a manifest that names the ExternalSecret's SecretStore or ClusterSecretStore."""
    if not (reference := external["spec"].get("secretStoreRef")):
        return None
    kind = Kind(external["apiVersion"], reference.get("kind", "SecretStore"))
    return kind.named(
        reference["name"], namespace_of(external) if kind.name == "SecretStore" else None
    )


def store_outage(store: Manifest, snapshot: Snapshot) -> Finding:
    """Returns the finding for a live store that is not Ready."""
    said = snapshot.quote(condition(store).get("message", "it has no status"))
    return failed(
        f"The secret store is not Ready: {said}.",
        note("Check that its server is up and its credentials hold. The events say which:"),
        snapshot.fixes.on(store, "describe"),
        about=describe(store),
        explains=[Symptom("unusable", describe(store))],
        stage=Stage.CLUSTER,
    )


def external_secret_of(secret: ObjectName, snapshot: Snapshot) -> Manifest | None:
    """Returns the rendered ExternalSecret that writes a Secret, if there is one."""
    for external in snapshot.objects("ExternalSecret"):
        if (namespace_of(external), target_of(external)) == (secret.namespace, secret.name):
            return external
    return None


def resync(external: Manifest, snapshot: Snapshot) -> str:
    return snapshot.fixes.stackctl("resync", name_of(external))
