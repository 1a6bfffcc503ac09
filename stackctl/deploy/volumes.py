"""Finds the changes that a claim's storage class or volume rules out. No dry run reports them."""

from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, Resource, Workload
from agent_stack.policies.kube.labels import Selector
from agent_stack.policies.kube.pods.placement import REQUIRED, node_labels, node_terms
from agent_stack.policies.kube.quantity import quantity

from ..changes import Effect
from ..changes.effects.containers import claim_names
from ..changes.impact import listing, rejected
from ..live.cluster import CLAIM, NODE, STORAGE_CLASS, Cluster, Kind

_VOLUME = Kind("v1", "PersistentVolume", namespaced=False)


def refused_growth(live: Manifest, wanted: Resource, cluster: Cluster) -> Iterator[Effect]:
    """Yields a rejection if the claim cannot grow, which the provider takes for an RBAC error."""
    was, now = (it["spec"]["resources"]["requests"]["storage"] for it in (Resource(live), wanted))
    if quantity(now) <= quantity(was):
        return
    name = live["spec"].get("storageClassName")
    storage_class = cluster.get(STORAGE_CLASS, name) if name else None
    if storage_class and storage_class.get("allowVolumeExpansion"):
        return
    cause = f"its class {name} does not allow that" if storage_class else "it has no storage class"
    yield rejected(
        f"The claim cannot grow from {was.value} to {now.value}, because {cause}; keep the size,"
        " or copy the data to a new claim."
    )


def unreachable_volumes(old: Resource | None, new: Workload, cluster: Cluster) -> Iterator[Effect]:
    """Yields a rejection for each volume that none of the pod's possible nodes can mount."""
    terms, claims = node_terms(new.pod), set(claim_names(new))
    if isinstance(old, Workload) and node_terms(old.pod) == terms:
        claims -= set(claim_names(old))
    for claim in sorted(claims):
        if not (affinity := _volume_affinity(claim, new.stated_namespace, cluster)):
            continue
        nodes = [Resource(it) for it in cluster.list(NODE)]
        with_volume, for_pod = _matching(nodes, affinity), _matching(nodes, terms)
        if with_volume and for_pod and with_volume.isdisjoint(for_pod):
            yield rejected(
                f"Its pod could never start: it must run on {listing(for_pod)}, and the volume of"
                f" {claim} is bound to {listing(with_volume)}; keep the pod there, or restore a"
                " backup to a new claim."
            )


def _volume_affinity(claim: str, namespace: str | None, cluster: Cluster) -> list[Selector]:
    """Returns the node affinity of a claim's volume, which is empty if any node will do."""
    live = cluster.get(CLAIM, claim, namespace)
    name = live and live["spec"].get("volumeName")
    volume = cluster.get(_VOLUME, name) if name else None
    if not (required := volume and volume["spec"].get("nodeAffinity", {}).get("required")):
        return []
    # A volume's affinity has the form of a pod's.
    return node_terms(Resource({"affinity": {"nodeAffinity": {REQUIRED: required}}}))


def _matching(nodes: list[Resource], terms: list[Selector]) -> set[str]:
    return {node.name for node in nodes if any(it.matches(node_labels(node)) for it in terms)}
