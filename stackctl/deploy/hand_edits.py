"""Finds what an update would do to the fields that somebody other than Pulumi has set."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from agent_stack.policies.kube import Manifest

from ..changes import Effect
from ..changes.impact import listing, note
from ..live.ownership import FieldSet, is_pulumis, owners
from .refusals import conflict

# Before each real update the provider takes the fields of managers whose names start like this.
# The update then removes those that the stack does not set.
_TAKEN_OVER = "kubectl"
_LAST_APPLIED = "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration"


class _Field(NamedTuple):
    path: str
    live: Any
    wanted: Any
    """The stack's value, or None if the stack does not set the field."""


def overwritten(live: Manifest, wanted: Manifest) -> Iterator[Effect]:
    """Yields the conflict that an apply meets where another manager has set another value."""
    managers = [
        owner["manager"]
        for owner in owners(live)
        for it in _fields(owner["fieldsV1"], live, wanted)
        if not is_pulumis(owner) and it.wanted is not None and it.wanted != it.live
    ]
    if managers:
        yield conflict(managers)


def removed(live: Manifest, wanted: Manifest) -> Iterator[Effect]:
    """Yields a note on the fields that kubectl added, and that the update will remove."""
    for owner in owners(live):
        if not owner["manager"].startswith(_TAKEN_OVER) or owner.get("subresource"):
            continue
        added = {it.path for it in _fields(owner["fieldsV1"], live, wanted) if it.wanted is None}
        if paths := [it.removeprefix("spec.template.spec.") for it in added - {_LAST_APPLIED}]:
            yield note(
                f"The deploy removes {listing(paths)}, which {owner['manager']} added; to keep"
                " that, put it in the stack file."
            )


def _fields(owned: FieldSet, live: Any, wanted: Any, parent: str = "") -> Iterator[_Field]:
    """Yields each owned field. An item of a list that the stack lacks counts as one field."""
    for key, inner in owned.items():
        if key == "." or (value := _child(live, key)) in (None, {}):
            continue
        field = _Field(f"{parent}{_segment(key)}".lstrip("."), value, _child(wanted, key))
        if not inner or (key.startswith("k:") and field.wanted is None):
            yield field
        else:
            yield from _fields(inner, field.live, field.wanted, field.path)


def _child(value: Any, key: str) -> Any:
    """Looks up a `fieldsV1` key: `f:` is a field, `k:` an item by keys, `v:` an item by value."""
    form, _, text = key.partition(":")
    if form == "f":
        return value.get(text) if isinstance(value, dict) else None
    items, sought = value if isinstance(value, list) else [], json.loads(text)
    if form == "k":
        # A manifest may leave out a key that has a default, such as a port's protocol.
        return next((it for it in items if isinstance(it, dict) and _has_keys(it, sought)), None)
    return sought if sought in items else None


def _has_keys(item: dict[str, Any], keys: dict[str, Any]) -> bool:
    return all(item.get(name, value) == value for name, value in keys.items())


def _segment(key: str) -> str:
    """Returns a `fieldsV1` key as a part of a dotted path."""
    form, _, text = key.partition(":")
    if form == "f":
        return f".{text}"
    sought = json.loads(text)
    return f"[{'/'.join(map(str, sought.values())) if form == 'k' else sought}]"
