"""The fields that a stack sets and a live object has otherwise, and who wrote each of them."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from agent_stack.policies.kube import Field, Manifest, Unreadable
from agent_stack.policies.kube.differences import Difference, ListItem, Steps, differences
from agent_stack.policies.kube.quantity import quantity

from .ownership import FieldSet, Owner, is_pulumis, owners

# Server-side apply merges these lists, so others may add items. It replaces any other list.
_MERGED_LISTS = ("containers", "initContainers", "env", "volumes", "volumeMounts", "ports")
_SELECTORS = ("selector", "nodeSelector")
# The value of any other field might be a secret that someone pasted in.
_SHOWN_FIELDS = ("replicas", "image", "memory", "cpu", "storage", "type", "schedule", *_SELECTORS)


class DriftedField(NamedTuple):
    """A field whose live value (`difference.new`) is not the stack's (`difference.old`)."""

    difference: Difference
    owners: list[Owner]
    """The entries of `managedFields` that own the live value."""

    @property
    def is_scaled_to_zero(self) -> bool:
        return self.difference.path == "spec.replicas" and self.difference.new == 0

    @property
    def editors(self) -> list[str]:
        """The field managers that edited it. There are none if Pulumi wrote the live value.

        In that case the cluster has not drifted: the stack file has changed since the deploy.
        """
        if self.is_scaled_to_zero and not self.owners:
            return ["kubectl scale"]  # Scaling to 0 leaves the field with no owner at all.
        return [] if any(map(is_pulumis, self.owners)) else [it["manager"] for it in self.owners]

    def describe(self, quote: Callable[[str], str]) -> str:
        """Returns a clause that says how it differs. `quote` must make a value safe to print."""
        path, (steps, wanted, actual, _) = self.difference.path, self.difference
        if actual is None:
            return f"{path} is missing"
        if steps[-1] not in _SHOWN_FIELDS or "data" in steps:
            return f"{path} differs"
        return f"{path} is {quote(_as_text(actual))} where the stack has {quote(_as_text(wanted))}"


def drifted_fields(wanted: Manifest, live: Manifest, ignored: Sequence[str]) -> list[DriftedField]:
    """Returns the fields of `wanted` that `live` has otherwise, less those under `ignored`."""
    return [
        DriftedField(each, [it for it in owners(live) if _owns(it["fieldsV1"], each.steps)])
        for each in _unmet(wanted, live)
        if not each.path.startswith((*ignored, "stringData"))
    ]


def _unmet(wanted: Any, actual: Any, steps: Steps = ()) -> Iterator[Difference]:
    """Yields the differences that are not just the API server's defaults or its way of writing."""
    return filter(_is_unmet, differences(wanted, actual, _is_atomic, steps))


def _is_atomic(difference: Difference) -> bool:
    steps, wanted, actual, _ = difference
    key = steps[-1] if steps else ""
    is_replaced_list = isinstance(wanted, list) and key not in _MERGED_LISTS
    return wanted is None or actual is None or key in _SELECTORS or is_replaced_list


def _is_unmet(difference: Difference) -> bool:
    steps, wanted, actual, is_reordering = difference
    if wanted is None or is_reordering:
        return False
    if actual is None:
        return bool(wanted)  # The server drops many empty values.
    if isinstance(wanted, list) and isinstance(actual, list) and len(wanted) == len(actual):
        pairs = zip(wanted, actual, strict=True)
        return any(any(_unmet(one, other, (*steps, ListItem("", other)))) for one, other in pairs)
    if "resources" in steps or "sizeLimit" in steps:
        try:
            return quantity(Field(wanted, (), {})) != quantity(Field(actual, (), {}))
        except Unreadable:
            return True
    return True


def _owns(fields: FieldSet, steps: Steps) -> bool:
    """Returns whether a manager's `fieldsV1` covers a field. An empty mapping covers all below."""
    if not steps or not fields:
        return True
    step, rest = steps[0], steps[1:]
    if isinstance(step, str):
        return f"f:{step}" in fields and _owns(fields[f"f:{step}"], rest)
    return any(
        json.loads(key[2:]).items() <= (step.value or {}).items() and _owns(inner, rest)
        for key, inner in fields.items()
        if key.startswith("k:")
    )


def _as_text(value: Any) -> str:
    """Writes a selector as kubectl does, such as `app=web,tier=db`."""
    if isinstance(value, dict) and all(isinstance(it, str) for it in value.values()):
        return ",".join(f"{key}={label}" for key, label in sorted(value.items()))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
