"""Puts back into a stack's state the objects that Pulumi made, but has no record of.

An `up` would create them again, which one provider version refuses and another turns into a
silent takeover.
"""

from collections.abc import Callable, Iterable
from typing import Any

from agent_stack.policies.kube.fields import Manifest

from ..changes.steps import PROVIDER_TYPE
from ..errors import Failure
from ..live.ownership import is_pulumis
from ..project.engine.events import FIELD_MANAGER
from ..project.rendering import Resource

Entry = dict[str, Any]


def provider_of(deployment: dict[str, Any]) -> Entry:
    resources: list[Entry] = deployment.get("resources") or []
    providers = [it for it in resources if it["type"] == PROVIDER_TYPE and not it.get("delete")]
    if len(providers) != 1:
        raise Failure(
            f"the state needs one Kubernetes provider, and has {len(providers)}: "
            f"run `pulumi up --target '**{PROVIDER_TYPE}::*'` first"
        )
    return providers[0]


def reclaim(
    deployment: dict[str, Any],
    rendered: Iterable[Resource],
    look_up: Callable[[Manifest], Manifest | None],
) -> dict[str, str]:
    """Changes an exported deployment in place. Returns what became of each missing object."""
    provider, resources = provider_of(deployment), deployment["resources"]
    # The stack file may have changed since, so these are not always rendered.
    candidates = [
        each["resource"]
        for each in deployment.pop("pending_operations", [])
        if each["type"] == "creating" and _object_name(each["resource"])
    ]
    candidates += [_entry(each, provider) for each in rendered if each.is_kubernetes_object]
    # By object as well as by URN: one entered twice would be deleted under its former URN.
    known = {key for each in resources for key in (each["urn"], _object_name(each))}
    outcomes: dict[str, str] = {}
    for entry in candidates:
        name = str(_object_name(entry))
        if name in outcomes or not known.isdisjoint((entry["urn"], name)):
            continue
        if (live := look_up(entry["inputs"])) is None:
            outcomes[name] = "does not exist, so `up` will create it"
        elif manager := _pulumis_manager(live):
            # Under a new manager, the next edit would conflict with the old one's fields.
            outputs = {FIELD_MANAGER: manager}
            resources.append(entry | {"id": _object_id(entry), "outputs": outputs})
            known.add(entry["urn"])
            outcomes[name] = "reclaimed"
        else:
            outcomes[name] = "was not made by Pulumi, so it is left out: adopt it before `up`"
    return outcomes


def _pulumis_manager(live: Manifest) -> str | None:
    managers = sorted(live["metadata"].get("managedFields", []), key=lambda m: m.get("time", ""))
    return next((each["manager"] for each in reversed(managers) if is_pulumis(each)), None)


def _entry(resource: Resource, provider: Entry) -> Entry:
    """With no parent or dependencies, which may be missing too. The next `up` records them."""
    return {
        "urn": resource.urn,
        "type": resource.type,
        "custom": True,
        "provider": f"{provider['urn']}::{provider['id']}",
        "inputs": resource.inputs,
        "protect": resource.protect,
        "retainOnDelete": resource.retain_on_delete,
    }


def _object_name(entry: Entry) -> str | None:
    inputs = entry.get("inputs", {})
    is_object = entry["type"].startswith("kubernetes:") and "name" in inputs.get("metadata", {})
    return f"{inputs['kind']} {_object_id(entry)}" if is_object else None


def _object_id(entry: Entry) -> str:
    metadata = entry["inputs"]["metadata"]
    return "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))
