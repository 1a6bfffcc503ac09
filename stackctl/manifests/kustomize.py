"""The little of a kustomization without which its files would be misjudged."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agent_stack.policies.kube.fields import Manifest

_NEED_SELECTOR = ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")


def patch_files(name: str, settings: dict[str, Any]) -> Iterator[str]:
    """The files that it applies as patches. They look like objects, but are parts."""
    return _files(name, settings, "patches", "patchesStrategicMerge")


def selector_labels(name: str, settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each file that it lists as a resource, the labels that it adds to selectors."""
    labels = dict(_as(dict, settings.get("commonLabels")))
    for entry in _as(list, settings.get("labels")):
        if _as(dict, entry).get("includeSelectors"):
            labels |= _as(dict, entry.get("pairs"))
    return dict.fromkeys(_files(name, settings, "resources"), labels) if labels else {}


def with_selector(obj: Manifest, labels: dict[str, Any]) -> Manifest:
    """A base may leave a workload's selector, which is required, to Kustomize."""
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
    """Any file that is no manifest is asked, so its values can be anything."""
    return value if isinstance(value, kind) else kind()
