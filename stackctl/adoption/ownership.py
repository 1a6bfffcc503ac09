"""Moves fields from the tools that deployed an object to Pulumi's field manager.

Server-side apply removes a field only if the applier alone owned it. So once every deployer's
fields are Pulumi's, its next apply meets no conflict, and drops whatever the stack does not set.
"""

from typing import Any

from agent_stack.policies.kube.fields import Manifest

from ..live.ownership import CREATOR, FieldSet, Owner, applier, is_creator, owners, union

MANAGER = "pulumi-kubernetes-adopted"
_ARGO = "argocd"
_DEPLOYERS = (_ARGO, "kubectl", "helm", "before-first-apply", CREATOR)
_ROLLING_UPDATE: FieldSet = {
    "f:spec": {"f:strategy": {"f:rollingUpdate": {"f:maxSurge": {}, "f:maxUnavailable": {}}}}
}

# The cluster's own business, even where a deployer once wrote it: an apply must never remove it.
_BINDING = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
_LASTING_METADATA = {
    "finalizers": None,
    "ownerReferences": None,
    "annotations": dict.fromkeys(_BINDING),
}
LASTING_SPEC = {
    "Namespace": ("finalizers",),
    "PersistentVolumeClaim": (
        "volumeName",
        "storageClassName",
        "selector",
        "dataSource",
        "dataSourceRef",
    ),
    "Service": ("clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort"),
}


def rivals(live: Manifest, wanted: Manifest, manager: str) -> set[str]:
    """The managers that have fields to give up."""
    names = {entry["manager"] for entry in owners(live) if _is_deployer(entry)}
    if manager != MANAGER and any(map(is_creator, owners(live))):
        # The state says that this stack created it, which the provider does under another name.
        names = names - {CREATOR} | {manager}
    # Once Pulumi has an object, an edit by hand is drift, and no reason to adopt it again.
    if manager in names and not any(name.startswith(_ARGO) for name in names):
        names.clear()
    names.update(it["manager"] for it in _controllers(live) if _yielding(it, wanted) != it)
    return names - {manager}


def deployed_fields(live: Manifest) -> FieldSet:
    fields = union(entry["fieldsV1"] for entry in owners(live) if _is_deployer(entry))
    spec = dict.fromkeys(LASTING_SPEC.get(live["kind"], ()))
    return _without(fields, {"metadata": _LASTING_METADATA, "spec": spec})


def leaves_rolling_update(live: Manifest, wanted: Manifest) -> bool:
    was, now = (it.get("spec", {}).get("strategy", {}) for it in (live, wanted))
    return "rollingUpdate" in was and now.get("type") == "Recreate"


def handed_over(live: Manifest, wanted: Manifest, manager: str) -> list[Owner]:
    """The new `managedFields`. Controllers keep their fields, but for those that the stack sets."""
    fields = deployed_fields(live)
    if leaves_rolling_update(live, wanted):
        # The server's defaults have no owner, and it refuses Recreate while they are there.
        fields = union([fields, _ROLLING_UPDATE])
    ours = applier(manager, live, fields)
    return [ours, *(_yielding(entry, wanted) for entry in _controllers(live))]


def _yielding(entry: Owner, wanted: Manifest) -> Owner:
    """A StatefulSet's controller owns the size of the claim that it made, and blocks its growth."""
    return entry | {"fieldsV1": _without(entry["fieldsV1"], wanted)}


def _controllers(live: Manifest) -> list[Owner]:
    return [entry for entry in owners(live) if not _is_deployer(entry)]


def _is_deployer(entry: Owner) -> bool:
    return entry.get("manager", "").startswith(_DEPLOYERS) and entry.get("subresource") != "status"


def _without(fields: FieldSet, manifest: dict[str, Any]) -> FieldSet:
    """Less the fields that the manifest has."""
    rest = dict(fields)
    for name, value in manifest.items():
        inner = rest.pop(f"f:{name}", None)
        if inner and isinstance(value, dict) and (kept := _without(inner, value)):
            rest[f"f:{name}"] = kept
    return rest
