"""Who owns an object's fields, and the handover that the provider leaves until its first update.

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

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import ObjectName, name_of, namespace_of

from ..errors import Failure
from ..project.engine.process import Pulumi
from ..project.values import has_unknowns
from ..terminal import count, progress
from .cluster import Cluster, Forbidden, Refused, wait_for
from .stack import LiveStack

FieldSet = dict[str, Any]
"""The `fieldsV1` of an entry of `managedFields`."""
Owner = dict[str, Any]
"""An entry of `managedFields`."""

CREATOR = "pulumi-kubernetes"
"""The manager under which the provider creates. The names of its other managers start with it."""

_CONFLICT = 409
_RETRY_SECONDS = 20
_AT_ONCE = 8


def owners(live: Manifest) -> list[Owner]:
    return [it for it in live["metadata"].get("managedFields") or () if "fieldsV1" in it]


def is_pulumis(owner: Owner) -> bool:
    return bool(owner.get("manager", "").startswith(CREATOR))


def is_creator(owner: Owner) -> bool:
    return (owner.get("manager"), owner.get("operation")) == (CREATOR, "Update")


def awaits_handover(live: Manifest | None) -> bool:
    return live is not None and any(map(is_creator, owners(live)))


def applier(manager: str, live: Manifest, fields: FieldSet) -> Owner:
    """The entry that a server-side apply of these fields would have left."""
    return {
        "manager": manager,
        "operation": "Apply",
        "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }


def after_handover(live: Manifest, manager: str) -> list[Owner]:
    """The new `managedFields`. Unlike the provider, this leaves kubectl its fields."""
    ours = [it for it in owners(live) if is_creator(it) or it["manager"] == manager]
    others = [it for it in owners(live) if it not in ours]
    return [applier(manager, live, union(it["fieldsV1"] for it in ours)), *others]


def finish_handovers(pulumi: Pulumi, stack: LiveStack) -> None:
    """Hands over the objects in this stack's state. It changes only their `managedFields`."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = pool.map(partial(_if_readable, stack.cluster), stack.rendering.objects)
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
            raise Failure(f"{obj['kind']} {obj['metadata']['name']} has just been deleted")
        version = live["metadata"]["resourceVersion"]
        metadata = {"resourceVersion": version, "managedFields": new_owners(live)}
        try:
            cluster.patch(live, {"metadata": metadata})
        except Refused as error:
            if error.status != _CONFLICT:
                raise
            return False
        return True

    wait_for(attempt, "a moment at which no controller writes to it", _RETRY_SECONDS)


def union(sets: Iterable[FieldSet]) -> FieldSet:
    united: FieldSet = {}
    for fields in sets:
        for key, inner in fields.items():
            if key not in united or united[key] == inner:
                united[key] = copy.deepcopy(inner)
            else:
                # An empty set stands for the field itself, which is `.` once it has children.
                united[key] = union(it or {".": {}} for it in (united[key], inner))
    return united


def is_named(manifest: Manifest) -> bool:
    """Whether the object's name and namespace are known before a deploy."""
    if not isinstance(manifest.get("metadata"), dict):
        return False
    return bool(name_of(manifest)) and not has_unknowns([name_of(manifest), namespace_of(manifest)])


def _if_readable(cluster: Cluster, manifest: Manifest) -> Manifest | None:
    """Pulumi says so itself if it needs an object that the user may not read."""
    with suppress(Forbidden):
        return cluster.live(manifest) if is_named(manifest) else None
    return None
