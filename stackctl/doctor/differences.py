"""Where a live object departs from the fields that the stack sets, and who wrote them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from agent_stack.policies.kube.fields import Manifest, Unreadable

from .findings import Effect, label
from .snapshot import Snapshot
from .workloads import size

PULUMI = "pulumi-kubernetes"
Path = tuple[str | Manifest, ...]
"""A key of a mapping, or the identifying fields of a list's item."""

_LIST_KEYS = {
    "containers": ("name",),
    "initContainers": ("name",),
    "env": ("name",),
    "volumes": ("name",),
    "volumeMounts": ("mountPath",),
    "ports": ("port", "containerPort", "protocol"),
}
_WHOLE = ("selector", "nodeSelector")
# Anything else might be a secret that someone pasted in.
_SHOWN = ("replicas", "image", "memory", "cpu", "storage", "type", "schedule", *_WHOLE)


class Difference(NamedTuple):
    path: Path
    wanted: Any
    actual: Any
    managers: tuple[str, ...] = ()

    @property
    def field(self) -> str:
        steps = (
            f".{step}" if isinstance(step, str) else f"[{'/'.join(map(str, step.values()))}]"
            for step in self.path
        )
        return "".join(steps).removeprefix(".")

    @property
    def is_stoppage(self) -> bool:
        return self.field == "spec.replicas" and self.actual == 0

    @property
    def editors(self) -> tuple[str, ...]:
        """Nobody, if Pulumi wrote the live value: then it is the stack file that has changed."""
        if self.is_stoppage and not self.managers:
            return ("kubectl scale",)  # Scaling to 0 disowns the field, and records nobody.
        return () if any(it.startswith(PULUMI) for it in self.managers) else self.managers

    def describe(self, snapshot: Snapshot) -> str:
        if self.actual is None:
            return f"{self.field} is missing"
        if self.path[-1] not in _SHOWN or "data" in self.path:
            return f"{self.field} differs"
        actual, wanted = (snapshot.quote(str(it)) for it in (self.actual, self.wanted))
        return f"{self.field} is {actual} where the stack has {wanted}"


def differences(rendered: Manifest, snapshot: Snapshot) -> list[Difference]:
    live = snapshot.deployed(rendered)
    ignored = snapshot.rendering.resource_of(rendered).ignore_changes
    entries = live["metadata"].get("managedFields", [])
    return [
        each._replace(
            managers=tuple(it["manager"] for it in entries if _owns(it["fieldsV1"], each.path))
        )
        for each in _compare(rendered, live, ())
        if not each.field.startswith((*ignored, "stringData"))
    ]


def summary(found: list[Difference], snapshot: Snapshot) -> str:
    more = f"; and {len(found) - 3} more" if len(found) > 3 else ""
    return "; ".join(each.describe(snapshot) for each in found[:3]) + more


def stoppage(rendered: Manifest, found: list[Difference]) -> list[Effect]:
    is_stopped = any(each.is_stoppage for each in found)
    return [Effect("unstarted", label(rendered))] if is_stopped else []


def _compare(wanted: Any, actual: Any, path: Path) -> Iterator[Difference]:
    last = path[-1] if path and isinstance(path[-1], str) else ""
    if actual is None:
        if wanted:  # The server drops many empty values.
            yield Difference(path, wanted, None)
    elif isinstance(wanted, dict) and isinstance(actual, dict) and last not in _WHOLE:
        for key, value in wanted.items():
            yield from _compare(value, actual.get(key), (*path, key))
    elif isinstance(wanted, list) and last in _LIST_KEYS:
        for item in wanted:
            identity = {key: item[key] for key in _LIST_KEYS[last] if key in item}
            twin = next((it for it in actual if identity.items() <= it.items()), None)
            yield from _compare(item, twin, (*path, identity))
    elif not _is_same(wanted, actual, path):
        yield Difference(path, wanted, actual)


def _is_same(wanted: Any, actual: Any, path: Path) -> bool:
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(wanted) == len(actual) and not any(
            any(_compare(one, other, (*path, {})))
            for one, other in zip(wanted, actual, strict=True)
        )
    if wanted != actual and ("resources" in path or "sizeLimit" in path):
        try:
            return size(wanted) == size(actual)
        except Unreadable:
            return False
    return bool(wanted == actual)


def _owns(fields: dict[str, Any], path: Path) -> bool:
    """`fields` is a manager's `fieldsV1`, where an empty mapping stands for a whole value."""
    if not path or not fields:
        return True
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return f"f:{step}" in fields and _owns(fields[f"f:{step}"], rest)
    return any(
        step.items() <= json.loads(key[2:]).items() and _owns(inner, rest)
        for key, inner in fields.items()
        if key.startswith("k:")
    )
