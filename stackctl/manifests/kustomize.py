"""Reads just enough of a kustomization to avoid false findings on the files that it lists."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_stack.policies.kube import Manifest

_NEED_SELECTOR = ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")


def patch_files(name: str, settings: dict[str, Any]) -> Iterator[str]:
    """Yields the files that a kustomization applies as patches, which only look like objects."""
    return _files(name, settings, "patches", "patchesStrategicMerge")


def selector_labels(name: str, settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Returns the labels that a kustomization adds to selectors, for each of its resource files."""
    labels = dict(_as(dict, settings.get("commonLabels")))
    for entry in _as(list, settings.get("labels")):
        if _as(dict, entry).get("includeSelectors"):
            labels |= _as(dict, entry.get("pairs"))
    return dict.fromkeys(_files(name, settings, "resources"), labels) if labels else {}


def with_selector(obj: Manifest, labels: dict[str, Any]) -> Manifest:
    """Returns a workload with the selector that Kustomize would give it, if it has none."""
    spec = _as(dict, obj.get("spec"))
    template = _as(dict, spec.get("template"))
    if obj["kind"] not in _NEED_SELECTOR or spec.get("selector") or not template:
        return obj
    metadata = _as(dict, template.get("metadata"))
    metadata = metadata | {"labels": _as(dict, metadata.get("labels")) | labels}
    added = {"selector": {"matchLabels": labels}, "template": template | {"metadata": metadata}}
    return obj | {"spec": spec | added}


def _files(name: str, settings: dict[str, Any], *keys: str) -> Iterator[str]:
    for key in keys:
        for entry in _as(list, settings.get(key)):
            path = entry.get("path") if isinstance(entry, dict) else entry
            if isinstance(path, str):
                yield os.path.normpath(Path(name).parent / path)


def _as(kind: type, value: Any) -> Any:
    """Returns the value if it has this type, or else an empty one. Any file's values come here."""
    return value if isinstance(value, kind) else kind()
