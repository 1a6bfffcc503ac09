"""The fields that Pulumi's Kubernetes provider changes by replacing the object."""

from collections.abc import Iterable

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.resources import Resource

from .impact import Effect, Impact, listing


def _spec(*keys: str) -> tuple[str, ...]:
    return tuple(f"spec.{key}" for key in keys)


IDENTITY = ("metadata.name", "metadata.namespace")
_CONTENT = ("data", "binaryData")
_MUTABLE_WITH = {kinds.CONFIG_MAP: "enableConfigMapMutable", kinds.SECRET: "enableSecretMutable"}
_IMMUTABLE = {
    kinds.CLAIM: _spec("accessModes", "selector", "storageClassName", "volumeName"),
    kinds.DAEMON_SET: _spec("selector"),
    kinds.DEPLOYMENT: _spec("selector"),
    kinds.JOB: _spec("completions", "selector", "template"),
    kinds.POD: ("spec",),
    kinds.SECRET: ("type",),
    kinds.SERVICE: _spec("clusterIP"),
    kinds.STATEFUL_SET: _spec(
        "podManagementPolicy",
        "revisionHistoryLimit",
        "selector",
        "serviceName",
        "volumeClaimTemplates",
    ),
    "ClusterRoleBinding.rbac.authorization.k8s.io": ("roleRef",),
    "PersistentVolume": _spec("csi", "fc", "hostPath", "iscsi", "local", "nfs"),
    "ResourceQuota": _spec("scopes"),
    "RoleBinding.rbac.authorization.k8s.io": ("roleRef",),
    "StorageClass.storage.k8s.io": ("parameters", "provisioner"),
}


def immutable_fields(live: Resource) -> tuple[str, ...]:
    """Those that the API server does not let change."""
    is_sealed = live.qualified_kind in _MUTABLE_WITH and live["immutable"].value is True
    return _IMMUTABLE.get(live.qualified_kind, ()) + (_CONTENT if is_sealed else ())


def replacing_fields(live: Resource, provider: Manifest) -> tuple[str, ...]:
    """Those, and the ones that a provider with these settings chooses not to update."""
    fields = (*IDENTITY, *immutable_fields(live))
    setting = _MUTABLE_WITH.get(live.qualified_kind)
    if setting and provider.get(setting) not in (True, "true"):
        fields += (*_CONTENT, "stringData")
    return fields + (_spec("parallelism") if live.qualified_kind == kinds.JOB else ())


def refusal_to_change(paths: Iterable[str]) -> Effect:
    return Effect(
        Impact.REJECTED,
        f"The API server refuses a change to {listing(paths)}: the object must be deleted and"
        " created again, which Pulumi does unasked.",
    )
