"""What a stack expects to find on frank's cluster: nodes, classes, namespaces and controllers."""

from typing import NamedTuple

from .ports import LOOPBACK
from .runner.node import Object

STORAGE_DRIVER = "storage.sandbox.test"
NAMESPACES = ("traefik-system", "external-secrets")
_TRAEFIK_FLAGS = [
    "--providers.kubernetescrd",
    "--providers.kubernetescrd.allowCrossNamespace=true",
    "--certificatesresolvers.cloudflare.acme.dnschallenge.provider=cloudflare",
    "--certificatesresolvers.letsencrypt.acme.tlschallenge=true",
]


class NodeProfile(NamedTuple):
    """The labels and capacity of one of frank's nodes."""

    zone: str
    cores: int
    memory: str
    architecture: str = "amd64"
    labels: tuple[tuple[str, str], ...] = ()


_MINI = NodeProfile("core", 16, "64Gi", labels=(("node-role.kubernetes.io/control-plane", ""),))
_RASPBERRY = NodeProfile("edge", 4, "4Gi", "arm64", labels=(("tier", "low-power"),))
NODES = {
    "mini-1": _MINI,
    "mini-2": _MINI,
    "mini-3": _MINI,
    "gpu-1": NodeProfile("ai-compute", 32, "128Gi"),
    "pc-1": NodeProfile("edge", 8, "32Gi"),
    "raspi-1": _RASPBERRY,
    "raspi-2": _RASPBERRY,
}


def objects(kubelet_port: int) -> list[Object]:
    """Returns the objects that a new sandbox starts with."""
    is_default = {"ingressclass.kubernetes.io/is-default-class": "true"}
    return [
        *(_node(name, profile, kubelet_port) for name, profile in NODES.items()),
        *(manifest("v1", "Namespace", {"name": name}) for name in NAMESPACES),
        _storage_class("longhorn", default=True),
        _storage_class("longhorn-cicd"),
        _storage_class("longhorn-gpu-local"),
        _storage_class("local-path")
        | {"allowVolumeExpansion": False, "volumeBindingMode": "WaitForFirstConsumer"},
        manifest(
            "networking.k8s.io/v1",
            "IngressClass",
            {"name": "traefik", "annotations": is_default},
            spec={"controller": "traefik.io/ingress-controller"},
        ),
        _placeholder("external-secrets", "external-secrets", "v0.19.2", []),
        _placeholder("traefik", "traefik-system", "v3.7.1", _TRAEFIK_FLAGS),
    ]


def manifest(api_version: str, kind: str, metadata: Object, **fields: object) -> Object:
    """Returns a Kubernetes object with these top-level fields, such as `spec`."""
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def plural_of(kind: str) -> str:
    """Returns the name by which the API's paths refer to a kind, such as `ingresses`."""
    name = kind.lower()
    if name.endswith("policy"):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


def _placeholder(name: str, namespace: str, tag: str, flags: list[str]) -> Object:
    """Returns a controller's Deployment with no pods. `doctor` reads its version and flags."""
    labels = {"app.kubernetes.io/name": f"{name}-placeholder"}
    container = {"name": name, "image": f"sandbox.test/{name}:{tag}", "args": flags}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    metadata = {"name": f"{name}-placeholder", "namespace": namespace}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", "Deployment", metadata, spec=spec)


def _node(name: str, profile: NodeProfile, kubelet_port: int) -> Object:
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": profile.architecture,
        "zone": profile.zone,
        **dict(profile.labels),
    }
    annotations = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    capacity = {
        "cpu": str(profile.cores),
        "memory": profile.memory,
        "ephemeral-storage": "200Gi",
        "pods": "110",
    }
    status = {
        "capacity": capacity,
        "allocatable": capacity,
        "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        # `kubectl logs` and `exec` make the API server dial this, so it must be loopback.
        "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        "nodeInfo": {
            "architecture": profile.architecture,
            "operatingSystem": "linux",
            "kubeletVersion": "stand-in",
        },
    }
    metadata = {"name": name, "labels": labels, "annotations": annotations}
    pods = f"10.244.{list(NODES).index(name)}.0/24"
    spec = {"podCIDR": pods, "podCIDRs": [pods]}
    return manifest("v1", "Node", metadata, spec=spec, status=status)


def _storage_class(name: str, default: bool = False) -> Object:
    is_default = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    storage = manifest(
        "storage.k8s.io/v1", "StorageClass", {"name": name, "annotations": is_default}
    )
    return storage | {"provisioner": STORAGE_DRIVER, "allowVolumeExpansion": True}
