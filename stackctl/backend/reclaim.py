"""Puts back into a stack's state the objects that Pulumi made, but has no record of.

An `up` would create them again, which one provider version refuses and another turns into a
silent takeover.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName, metadata_of, name_of

from ..errors import Failure
from ..live.ownership import is_pulumis
from ..project.resources import FIELD_MANAGER, PROVIDER_TYPE, PulumiResource
from ..project.state import State


def provider_of(state: State) -> PulumiResource:
    """Returns the state's only Kubernetes provider."""
    providers = [it for it in state.resources if it.is_provider]
    if len(providers) != 1:
        raise Failure(
            f"the state needs one Kubernetes provider, and has {len(providers)}: "
            f"run `pulumi up --target '**{PROVIDER_TYPE}::*'` first"
        )
    return providers[0]


def reclaim(
    state: State, rendered: Iterable[PulumiResource], look_up: Callable[[Manifest], Manifest | None]
) -> dict[ObjectName, str]:
    """Changes `state.exported` in place. Returns what became of each missing object."""
    provider, deployment = provider_of(state), state.exported["deployment"]
    # The stack file may have changed since a create was interrupted, so those may not be rendered.
    # A rendered object's parent and dependencies may be missing too. The next `up` records them.
    pending = state.half_created
    candidates = [*pending, *(replace(it, parent="", dependencies=()) for it in rendered)]
    deployment.pop("pending_operations", None)
    # Names count as well as URNs, since an object entered twice is deleted under its former URN.
    known = {*state.objects, *(it.urn for it in state.resources)}
    outcomes: dict[ObjectName, str] = {}
    for resource in candidates:
        if not (resource.is_kubernetes_object and name_of(resource.manifest)):
            continue
        name = ObjectName.of(resource.manifest)
        if name in outcomes or not known.isdisjoint((resource.urn, name)):
            continue
        if (live := look_up(resource.manifest)) is None:
            outcomes[name] = "does not exist, so `up` will create it"
        elif resource not in pending and (resource.secrets or name.kind == "Secret"):
            outcomes[name] = "holds a secret that only Pulumi can encrypt: use `pulumi import`"
        elif manager := _pulumis_manager(live):
            deployment["resources"].append(_state_entry(resource, provider, manager))
            known.add(resource.urn)
            outcomes[name] = "reclaimed"
        else:
            outcomes[name] = "was not made by Pulumi, so it is left out: adopt it before `up`"
    return outcomes


def awaiting_refresh(state: State) -> list[str]:
    """Returns the URNs that `reclaim` has entered. The provider crashes on one until a refresh."""
    entries = state.exported["deployment"]["resources"]
    return [it["urn"] for it in entries if it.get("outputs", {}).keys() == {FIELD_MANAGER}]


def _pulumis_manager(live: Manifest) -> str | None:
    """Returns the field manager under which Pulumi last wrote to the object, if it ever did."""
    managers = sorted(metadata_of(live).get("managedFields", []), key=lambda m: m.get("time", ""))
    return next((each["manager"] for each in reversed(managers) if is_pulumis(each)), None)


def _state_entry(
    resource: PulumiResource, provider: PulumiResource, manager: str
) -> dict[str, Any]:
    return {
        "urn": resource.urn,
        "id": resource.object_id,
        "type": resource.type,
        "custom": True,
        "provider": f"{provider.urn}::{provider.id}",
        "parent": resource.parent,
        "dependencies": resource.dependencies,
        "inputs": resource.inputs,
        # Under a new manager, the next edit would conflict with the old manager's fields.
        "outputs": {FIELD_MANAGER: manager},
        "protect": resource.protect,
        "retainOnDelete": resource.retain_on_delete,
    }
