"""Reads the keys of Pulumi.yaml that are paths, such as `paperclip.env["A.B"]`."""

import json
import re
from typing import Any

from ..core.problems import KeyPath

_STEP = re.compile(r'(?:^|\.)([^.\[\]]+)|\[(0|[1-9][0-9]{0,3})\]|\[("(?:[^"\\]|\\["\\])*")\]')


def parse_path(name: str) -> KeyPath:
    """Splits a key, given without its prefix, into its steps. The first step is always text."""
    steps = list(_STEP.finditer(name))
    if not steps or not steps[0][1] or "".join(step[0] for step in steps) != name:
        raise ValueError("expected a key, or a path such as paperclip.volume.size")
    return tuple(step[1] or json.loads(step[2] or step[3]) for step in steps)


def with_default(config: dict[str, Any], path: KeyPath, value: Any) -> dict[str, Any]:
    """Returns the config with the value at the path, unless something is there already."""
    first, rest = str(path[0]), path[1:]
    if not rest:
        return {first: value} | config
    root = config.get(first)
    return config | {first: _with(root if isinstance(root, dict | list) else None, rest, value)}


def _with(container: Any, path: KeyPath, value: Any) -> Any:
    """Returns a copy with the value put in, since a YAML alias may share the container."""
    key, rest = path[0], path[1:]
    if isinstance(key, str) and isinstance(container, dict | None):
        given = container or {}
        return given | {key: _with(given.get(key), rest, value) if rest else given.get(key, value)}
    if isinstance(key, int) and isinstance(container, list | None):
        items = [None] * key if container is None else container
        if key == len(items):
            return [*items, _with(None, rest, value) if rest else value]
        if key < len(items):
            item = _with(items[key], rest, value) if rest else items[key]
            return [*items[:key], item, *items[key + 1 :]]
    raise ValueError("its path does not fit what the stack file has there")
