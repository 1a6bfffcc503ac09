"""Reads an object's `managedFields`, and finishes the provider's handover between its managers.

From 4.29 the provider creates an object under one field manager, and applies updates under
another. It moves the fields across only in the first real update. Until then its dry run keeps
the fields that the stack has dropped, and overrides every conflict. So a valid edit can fail the
preview, and an edit made by hand passes it.
"""

import copy
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName, describe, metadata_of

from ..errors import Failure
from ..project.engine.process import Pulumi
from ..terminal import count, progress
from .cluster import Cluster, Conflict, Forbidden, wait_for
from .resolution import resolve
from .stack import LiveStack

FieldSet = dict[str, Any]
"""The `fieldsV1` of an entry of `managedFields`."""
Owner = dict[str, Any]
"""An entry of `managedFields`."""

CREATOR = "pulumi-kubernetes"
"""The manager under which the provider creates. The names of its other managers start with it."""

_RETRY_SECONDS = 20
_AT_ONCE = 8


def owners(live: Manifest) -> list[Owner]:
    """Returns the entries of the object's `managedFields`."""
    return [it for it in metadata_of(live).get("managedFields") or () if "fieldsV1" in it]


def is_pulumis(owner: Owner) -> bool:
    """Whether the entry belongs to one of the Pulumi provider's field managers."""
    return bool(owner.get("manager", "").startswith(CREATOR))


def is_creator(owner: Owner) -> bool:
    """Whether the entry is the one that the provider leaves when it creates an object."""
    return (owner.get("manager"), owner.get("operation")) == (CREATOR, "Update")


def awaits_handover(live: Manifest | None) -> bool:
    """Whether the object's fields still belong to the manager that created it."""
    return live is not None and any(map(is_creator, owners(live)))


def apply_entry(manager: str, live: Manifest, fields: FieldSet) -> Owner:
    """Returns the entry that a server-side apply of these fields would have left."""
    return {
        "manager": manager,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }


def after_handover(live: Manifest, manager: str) -> list[Owner]:
    """Returns the new `managedFields`. Unlike the provider, this leaves kubectl its fields."""
    ours = [it for it in owners(live) if is_creator(it) or it["manager"] == manager]
    others = [it for it in owners(live) if it not in ours]
    return [apply_entry(manager, live, union(it["fieldsV1"] for it in ours)), *others]


def finish_handovers(pulumi: Pulumi, stack: LiveStack) -> None:
    """Hands over the objects in this stack's state. It changes only their `managedFields`."""
    # Resolved anew, since a deploy may just have named some objects.
    objects = resolve(stack.rendering, stack.cluster).rendering.objects
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = pool.map(partial(_if_readable, stack.cluster), objects)
        waiting = {ObjectName.of(it) for it in found if it and awaits_handover(it)}
    if not (waiting and (state := pulumi.export())):
        return
    if ours := [it for name, it in state.objects.items() if name in waiting and it.field_manager]:
        progress(f"Handing the fields of {count(len(ours), 'object')} to Pulumi's field manager")
    for each in ours:
        set_owners(
            stack.cluster, each.manifest, partial(after_handover, manager=each.field_manager)
        )


def set_owners(
    cluster: Cluster, obj: Manifest, new_owners: Callable[[Manifest], list[Owner]]
) -> None:
    """Replaces `managedFields` with what the function makes of the live object."""

    def attempt() -> bool:
        if (live := cluster.live(obj)) is None:
            raise Failure(f"{describe(obj)} has just been deleted")
        version = metadata_of(live)["resourceVersion"]
        metadata = {"resourceVersion": version, "managedFields": new_owners(live)}
        try:
            cluster.patch(live, {"metadata": metadata})
        except Conflict:
            return False
        return True

    wait_for(attempt, "a moment at which no controller writes to it", _RETRY_SECONDS)


def union(sets: Iterable[FieldSet]) -> FieldSet:
    """Returns the field set that has every field of these sets."""
    united: FieldSet = {}
    for fields in sets:
        for key, inner in fields.items():
            if key not in united or united[key] == inner:
                united[key] = copy.deepcopy(inner)
            else:
                # An empty set stands for the field itself, which is `.` once it has children.
                united[key] = union(it or {".": {}} for it in (united[key], inner))
    return united


def _if_readable(cluster: Cluster, manifest: Manifest) -> Manifest | None:
    """Returns the live object, or None if it is forbidden. Pulumi reports that if it matters."""
    with suppress(Forbidden):
        return cluster.live(manifest)
    return None
