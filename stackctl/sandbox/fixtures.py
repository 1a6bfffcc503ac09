"""What a stack expects to find on frank's cluster: nodes, classes, namespaces and controllers."""

from typing import Any, NamedTuple

from .control_plane import LOOPBACK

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


def objects(kubelet_port: int) -> list[dict[str, Any]]:
    """Returns the objects that a new sandbox starts with."""
    return [
        *(_node(name, profile, kubelet_port) for name, profile in NODES.items()),
        *({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in NAMESPACES),
        _storage_class("longhorn", default=True),
        _storage_class("longhorn-cicd"),
        _storage_class("longhorn-gpu-local"),
        _storage_class("local-path")
        | {"allowVolumeExpansion": False, "volumeBindingMode": "WaitForFirstConsumer"},
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "IngressClass",
            "metadata": {
                "name": "traefik",
                "annotations": {"ingressclass.kubernetes.io/is-default-class": "true"},
            },
            "spec": {"controller": "traefik.io/ingress-controller"},
        },
        _placeholder("external-secrets", "external-secrets", "v0.19.2", []),
        _placeholder("traefik", "traefik-system", "v3.7.1", _TRAEFIK_FLAGS),
    ]


def _placeholder(name: str, namespace: str, tag: str, flags: list[str]) -> dict[str, Any]:
    """Returns a controller's Deployment with no pods. `doctor` reads its version and flags."""
    labels = {"app.kubernetes.io/name": f"{name}-placeholder"}
    container = {"name": name, "image": f"sandbox.test/{name}:{tag}", "args": flags}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"{name}-placeholder", "namespace": namespace},
        "spec": {
            "replicas": 0,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
        },
    }


def _node(name: str, profile: NodeProfile, kubelet_port: int) -> dict[str, Any]:
    capacity = {
        "cpu": str(profile.cores),
        "memory": profile.memory,
        "ephemeral-storage": "200Gi",
        "pods": "110",
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": profile.architecture,
                "zone": profile.zone,
                **dict(profile.labels),
            },
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "status": {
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
        },
    }


def _storage_class(name: str, default: bool = False) -> dict[str, Any]:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {
            "name": name,
            "annotations": {"storageclass.kubernetes.io/is-default-class": str(default).lower()},
        },
        "provisioner": STORAGE_DRIVER,
        "allowVolumeExpansion": True,
    }
