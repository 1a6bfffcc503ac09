"""Rewrites a manifest so that two that mean the same to the API server are equal."""

import base64
from typing import Any

from agent_stack.policies.kube import Field, Manifest, Resource, Unreadable, kinds
from agent_stack.policies.kube.quantity import quantity

from .compared_text import ComparedText
from .defaults import QUANTITY, SERVER_SET, Defaults, KeptIfEmpty, defaults_of

_NO_DEFAULT = object()


def normal_form(resource: Resource) -> Manifest:
    """Returns the manifest with its namespace, and without defaults or the server's own fields."""
    manifest = resource.manifest
    if resource.qualified_kind == kinds.SECRET:
        manifest = _with_data_only(manifest)
    normal: Manifest = _without_defaults(manifest, defaults_of(resource.qualified_kind))
    if isinstance(normal.get("metadata"), dict):
        normal["metadata"]["namespace"] = resource.namespace
    return normal


def _without_defaults(value: Any, defaults: Defaults) -> Any:
    if isinstance(value, list):
        return [_without_defaults(item, defaults) for item in value]
    if not isinstance(value, dict):
        return value
    reduced = {}
    for key, item in value.items():
        default = defaults.get(key, defaults.get("*", _NO_DEFAULT))
        # In a part whose defaults are not known, an empty list may differ from no list.
        if item is None or default is SERVER_SET or (defaults and item == []):
            continue
        if default is QUANTITY:
            reduced[key] = _comparable_quantity(item)
        elif isinstance(default, dict):
            item = _without_defaults(item, default)
            if item or isinstance(default, KeptIfEmpty):
                reduced[key] = item
        elif item != (default(value) if callable(default) else default):
            reduced[key] = _without_defaults(item, {})
    return reduced


def _comparable_quantity(value: Any) -> Any:
    try:
        # Rounded, as 0.3 and 300m differ in a float's last place.
        return ComparedText(str(value), f"{quantity(Field(value, (), {})):.15g}")
    except Unreadable:
        return value


def _with_data_only(secret: Manifest) -> Manifest:
    """Returns the Secret with its `stringData` moved into `data`, as the API server stores it."""
    data, texts = secret.get("data") or {}, secret.get("stringData")
    if not (isinstance(data, dict) and isinstance(texts, dict)):
        return secret
    raw = {key: str(text).encode(errors="replace") for key, text in texts.items()}
    encoded = {key: base64.b64encode(it).decode() for key, it in raw.items()}
    return secret | {"data": data | encoded, "stringData": None}
