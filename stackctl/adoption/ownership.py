"""Moves fields from the tools that deployed an object to Pulumi's field manager.

Server-side apply removes a field only if the applier alone owned it. So once every deployer's
fields are Pulumi's, its next apply meets no conflict, and drops whatever the stack does not set.
"""

from typing import Any

from agent_stack.policies.kube import Manifest

from ..live.ownership import CREATOR, FieldSet, Owner, apply_entry, is_creator, owners, union

MANAGER = "pulumi-kubernetes-adopted"
_ARGO = "argocd"
_DEPLOYERS = (_ARGO, "kubectl", "helm", "before-first-apply", CREATOR)
_ROLLING_UPDATE: FieldSet = {
    "f:spec": {"f:strategy": {"f:rollingUpdate": {"f:maxSurge": {}, "f:maxUnavailable": {}}}}
}

# The cluster manages these fields, even if a deploy tool once wrote them. An apply must keep them.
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


def competing_managers(live: Manifest, wanted: Manifest, manager: str) -> set[str]:
    """Returns the field managers that must give fields up to `manager`."""
    names = {entry["manager"] for entry in owners(live) if _is_deployer(entry)}
    if manager != MANAGER and any(map(is_creator, owners(live))):
        # The state says that this stack created it, which the provider does under another name.
        names = names - {CREATOR} | {manager}
    # Once Pulumi has an object, an edit by hand is drift, and no reason to adopt it again.
    if manager in names and not any(name.startswith(_ARGO) for name in names):
        names.clear()
    names.update(
        it["manager"] for it in _controllers(live) if _without_stacks_fields(it, wanted) != it
    )
    return names - {manager}


def deployed_fields(live: Manifest) -> FieldSet:
    """Returns the fields that deploy tools own, less those that the cluster must keep."""
    fields = union(entry["fieldsV1"] for entry in owners(live) if _is_deployer(entry))
    spec = dict.fromkeys(LASTING_SPEC.get(live["kind"], ()))
    return _without(fields, {"metadata": _LASTING_METADATA, "spec": spec})


def leaves_rolling_update(live: Manifest, wanted: Manifest) -> bool:
    """Whether the stack changes the workload's strategy from RollingUpdate to Recreate."""
    was, now = (it.get("spec", {}).get("strategy", {}) for it in (live, wanted))
    return "rollingUpdate" in was and now.get("type") == "Recreate"


def handed_over(live: Manifest, wanted: Manifest, manager: str) -> list[Owner]:
    """Returns the new `managedFields`. Controllers keep the fields that the stack does not set."""
    fields = deployed_fields(live)
    if leaves_rolling_update(live, wanted):
        # The server's defaults have no owner, and it refuses Recreate while they are there.
        fields = union([fields, _ROLLING_UPDATE])
    ours = apply_entry(manager, live, fields)
    return [ours, *(_without_stacks_fields(entry, wanted) for entry in _controllers(live))]


def _without_stacks_fields(entry: Owner, wanted: Manifest) -> Owner:
    """Takes fields from a controller, such as a claim's size, whose owner would block growth."""
    return entry | {"fieldsV1": _without(entry["fieldsV1"], wanted)}


def _controllers(live: Manifest) -> list[Owner]:
    return [entry for entry in owners(live) if not _is_deployer(entry)]


def _is_deployer(entry: Owner) -> bool:
    return entry.get("manager", "").startswith(_DEPLOYERS) and entry.get("subresource") != "status"


def _without(fields: FieldSet, manifest: dict[str, Any]) -> FieldSet:
    """Returns the field set without the fields that the manifest has."""
    rest = dict(fields)
    for name, value in manifest.items():
        inner = rest.pop(f"f:{name}", None)
        if inner and isinstance(value, dict) and (kept := _without(inner, value)):
            rest[f"f:{name}"] = kept
    return rest
