"""Pulumi's property paths, such as `spec.containers[*].image` or `metadata.labels["a.b"]`."""

import re
from collections.abc import Sequence
from typing import Any

_STEP = re.compile(r'\["((?:[^"\\]|\\.)*)"\]|\[(\d+)\]|([^.\[\]]+)')


def with_old_value(new: Any, old: Any, *paths: str) -> Any:
    """Returns a copy of `new` that has, at each path, whatever `old` has there."""
    for path in paths:
        steps = [int(at) if at else quoted or key for quoted, at, key in _STEP.findall(path)]
        new = _restore(new, old, steps)
    return new


def differ_at(old: Any, new: Any, path: str) -> bool:
    """Returns whether the two manifests differ at or under the path."""
    return bool(with_old_value(new, old, path) != new)


def _restore(new: Any, old: Any, steps: Sequence[str | int]) -> Any:
    if not steps:
        return old
    step, *rest = steps
    if isinstance(new, list) and isinstance(old, list):
        return [
            _restore(item, old[index], rest) if step in ("*", index) and index < len(old) else item
            for index, item in enumerate(new)
        ]
    if not (isinstance(new, dict | None) and isinstance(old, dict | None)):
        return new
    old, copy = old or {}, dict(new or {})
    for key in [*(old | copy)] if step == "*" else [step]:
        value = _restore(copy.get(key), old.get(key), rest)
        if value is not None:
            copy[key] = value
        elif copy.get(key) is not None:
            del copy[key]
    return copy if copy or new is not None else None
