"""Reads what a cluster offers to a new stack. It changes nothing, and a refusal is no error."""

import json
from contextlib import suppress
from dataclasses import dataclass

from agent_stack.policies.kube import Manifest

from ..live.cluster import DEPLOYMENT, NODE, POD, STORAGE_CLASS, Cluster, Kind, NotFound, Refused

INGRESS_CLASS = Kind("networking.k8s.io/v1", "IngressClass", namespaced=False)
CLUSTER_ISSUER = Kind("cert-manager.io/v1", "ClusterIssuer", namespaced=False)
CALICO_POOL = Kind("crd.projectcalico.org/v1", "IPPool", namespaced=False)
_CONFIG_MAP = Kind("v1", "ConfigMap")
_SYSTEM = "kube-system"


@dataclass(frozen=True)
class Survey:
    """What was read from a cluster. A list is None if the user may not read it."""

    storage_classes: list[Manifest] | None
    ingress_classes: list[Manifest] | None
    issuers: list[Manifest] | None
    api_groups: frozenset[str]
    nodes: list[Manifest]
    system_pods: list[Manifest]
    calico_pools: list[Manifest]
    cilium_config: dict[str, str]
    has_paperclip: bool


def take_survey(cluster: Cluster) -> Survey:
    """Reads the cluster. It raises only if the cluster does not answer."""

    def listed(kind: Kind, namespace: str | None = None) -> list[Manifest] | None:
        try:
            return cluster.list(kind, namespace)
        except Refused as refusal:
            return [] if isinstance(refusal, NotFound) else None

    def named(kind: Kind, name: str, namespace: str) -> Manifest:
        with suppress(Refused):
            return cluster.get(kind, name, namespace) or {}
        return {}

    groups = []
    with suppress(Refused):
        groups = json.loads(cluster.read("apis"))["groups"]
    return Survey(
        storage_classes=listed(STORAGE_CLASS),
        ingress_classes=listed(INGRESS_CLASS),
        issuers=listed(CLUSTER_ISSUER),
        api_groups=frozenset(group["name"] for group in groups),
        nodes=listed(NODE) or [],
        system_pods=listed(POD, _SYSTEM) or [],
        calico_pools=listed(CALICO_POOL) or [],
        cilium_config=named(_CONFIG_MAP, "cilium-config", _SYSTEM).get("data", {}),
        has_paperclip=bool(named(DEPLOYMENT, "paperclip", "paperclip-system")),
    )
