"""Stands in for the values of a Secret, which the engine hides, so that a review can follow them.

The engine still says which keys change. With the offline render's value for each key, and another
on the old side of those that change, a preview reports what `stackctl diff` does.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from agent_stack.policies.kube import Manifest

from ..project.resources import PulumiResource

_FIELDS = ("data", "stringData")
_KEY = re.compile(r'(?:data|stringData)(?:\.(.+)|\["(.+)"\])?')
_EARLIER = "an earlier value"
EVERY_KEY = {"data": "update"}
"""The differences of a Secret that changes, if the engine has not said where."""


def can_stand_in(rendered: PulumiResource | None) -> bool:
    """Returns whether this is a Secret whose keys the offline render shows."""
    if not (rendered and rendered.is_kubernetes_object and rendered.manifest["kind"] == "Secret"):
        return False
    return all(isinstance(rendered.manifest.get(field, {}), dict) for field in _FIELDS)


def with_values(
    hidden: PulumiResource, rendered: PulumiResource, differences: Mapping[str, str]
) -> PulumiResource:
    """Returns the engine's Secret with the rendered values, as they were before `differences`."""
    values = {it: dict(rendered.manifest[it]) for it in _FIELDS if it in rendered.manifest}
    for path, kind in differences.items():
        if found := _KEY.fullmatch(path):
            _undo(values, found[1] or found[2], kind)
    rest = {key: value for key, value in hidden.manifest.items() if key not in _FIELDS}
    return replace(hidden, manifest=rest | values, secrets=rendered.secrets)


def _undo(values: dict[str, Manifest], key: str | None, kind: str) -> None:
    holders = [it for it in values.values() if key is None or key in it]
    for entries in holders or [values.setdefault("stringData", {})]:
        for each in [key] if key else list(entries):
            if kind.startswith("add"):
                entries.pop(each, None)
            else:
                entries[each] = _EARLIER
