"""Finds the fields in which two manifests differ, and writes the path to each.

The items of a list are matched by name where they have one, so inserting a container is one
difference, and its path reads `containers[paperclip].image`.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_PLAIN_KEY = re.compile(r"[-\w]+")
# Tried in this order: the first that gives every item of both lists a distinct name is used.
_NAME_FIELDS = (
    ("name",),
    ("mountPath",),
    ("metadata", "name"),
    ("secretKey",),
    ("host",),
    ("port",),
    ("containerPort",),
)


class ListItem(NamedTuple):
    """A step into a list: the item's name or position, and the item as the new side has it."""

    name: str
    value: Any


Steps = tuple[str | ListItem, ...]
"""The way to a field, through the keys of mappings and the items of lists."""


class Difference(NamedTuple):
    """One field's value on each side. None means that the side does not have the field."""

    steps: Steps
    old: Any
    new: Any
    is_reordering: bool = False
    """Whether only the order of a list's items differs. The values are then lists of names."""

    @property
    def path(self) -> str:
        """The field as reports write it, such as `metadata.labels["a.b"]` or `env[HOME].value`."""
        path = "".join(map(_written, self.steps)).removeprefix(".")
        return f"{path} (order)" if self.is_reordering else path


def differences(
    old: Any, new: Any, is_atomic: Callable[[Difference], bool] = lambda _: False, steps: Steps = ()
) -> Iterator[Difference]:
    """Yields the innermost fields that differ, with the keys of each mapping in sorted order.

    A mapping or a list for which `is_atomic` is true is yielded as one difference.
    `steps` is the way to the two values, if they are not whole manifests.
    """
    if old == new:
        return
    whole = Difference(steps, old, new)
    if is_atomic(whole) or not (old or new):
        yield whole
    elif _are(dict, old, new):
        old, new = old or {}, new or {}
        for key in sorted(old | new):
            yield from differences(old.get(key), new.get(key), is_atomic, (*steps, key))
    elif _are(list, old, new) and (items := _matched(old or [], new or [])):
        before, after = items
        for name in before | after:
            to_item = (*steps, ListItem(name, after.get(name)))
            if name in before and name in after:
                yield from differences(before[name], after[name], is_atomic, to_item)
            else:
                yield Difference(to_item, before.get(name), after.get(name))
        # Order decides how variables expand and middlewares run, and a new one restarts pods.
        was, now = [it for it in before if it in after], [it for it in after if it in before]
        if was != now:
            yield Difference(steps, was, now, is_reordering=True)
    else:
        yield whole


def _matched(old: list[Any], new: list[Any]) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Returns the items of both lists by name, else by position, or None if neither way fits."""
    for keys in _NAME_FIELDS:
        before, after = _by_name(old, keys), _by_name(new, keys)
        if before is not None and after is not None:
            return before, after
    if len(old) == len(new) and _are(dict, *old, *new):
        before, after = ({str(at): it for at, it in enumerate(side)} for side in (old, new))
        return before, after
    return None


def _by_name(items: list[Any], keys: tuple[str, ...]) -> dict[str, Any] | None:
    """Returns the items by the value under these keys, or None if one lacks it or two share it."""
    named = {}
    for item in items:
        name = item
        for key in keys:
            name = name.get(key) if isinstance(name, dict) else None
        if type(name) not in (str, int) or str(name) in named:
            return None
        named[str(name)] = item
    return named


def _are(kind: type, *values: Any) -> bool:
    return all(value is None or isinstance(value, kind) for value in values)


def _written(step: str | ListItem) -> str:
    if isinstance(step, ListItem):
        return f"[{step.name}]"
    return f".{step}" if _PLAIN_KEY.fullmatch(step) else f"[{json.dumps(step)}]"
