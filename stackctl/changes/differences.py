"""The fields in which two manifests differ, with the items of lists addressed by name."""

import json
import re
from collections.abc import Iterator
from typing import Any

from agent_stack.policies.kube.fields import UNKNOWN, Manifest

from .redaction import Hidden, hidden, redacted
from .report import FieldChange
from .spelling import as_json_data

_PLAIN_KEY = re.compile(r"[-\w]+")
_NAMES = (
    ("name",),
    ("mountPath",),
    ("metadata", "name"),
    ("secretKey",),
    ("host",),
    ("port",),
    ("containerPort",),
)


def differences(old: Manifest, new: Manifest) -> list[FieldChange]:
    """Give it normal forms. Secret values are hidden in the result."""
    old, new = map(redacted, _without_common(old, new))
    return list(_compare(old, new, ""))


def _without_common(old: Manifest, new: Manifest) -> list[Manifest]:
    """Most edits are to one section, and searching the others for secrets takes time."""
    differing = {key for key in old | new if old.get(key) != new.get(key)} | {"kind"}
    return [{key: side[key] for key in differing & side.keys()} for side in (old, new)]


def _compare(old: Any, new: Any, path: str) -> Iterator[FieldChange]:
    if old == new:
        return
    if isinstance(old, Hidden) or isinstance(new, Hidden):
        yield _change(path, hidden(old), hidden(new))
    elif _are(dict, old, new) and (old or new):
        old, new = old or {}, new or {}
        for key in sorted(old | new):
            step = f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key)}]"
            yield from _compare(old.get(key), new.get(key), f"{path}{step}".removeprefix("."))
    elif _are(list, old, new) and (old or new):
        yield from _compare_lists(old, new, path)
    else:
        yield _change(path, old, new)


def _compare_lists(old: Any, new: Any, path: str) -> Iterator[FieldChange]:
    for keys in _NAMES:
        before, after = _by_name(old or [], keys), _by_name(new or [], keys)
        if before is None or after is None:
            continue
        for name in before | after:
            if name in before and name in after:
                yield from _compare(before[name], after[name], f"{path}[{name}]")
            else:
                yield _change(f"{path}[{name}]", before.get(name), after.get(name))
        # Order decides how variables expand and middlewares run, and a new one restarts pods.
        was, now = [it for it in before if it in after], [it for it in after if it in before]
        if was != now:
            yield _change(f"{path} (order)", was, now)
        return
    if old and new and len(old) == len(new) and _are(dict, *old, *new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _compare(*pair, f"{path}[{position}]")
    else:
        yield _change(path, old, new)


def _by_name(items: list[Any], keys: tuple[str, ...]) -> dict[str, Any] | None:
    """None unless every item has a name of its own."""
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


def _change(path: str, old: Any, new: Any) -> FieldChange:
    shown = ("(not known yet)" if it is UNKNOWN else as_json_data(it) for it in (old, new))
    return FieldChange(path, *shown)
