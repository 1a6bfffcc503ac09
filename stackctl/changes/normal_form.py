"""A manifest without what makes no difference to the API server."""

import base64
from typing import Any

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Field, Manifest, Unreadable
from agent_stack.policies.kube.quantity import quantity
from agent_stack.policies.kube.resources import Resource

from .compared_text import ComparedText
from .defaults import ANY, QUANTITY, Marker, Shape, shape_of

_NO_DEFAULT = object()


def normal_form(resource: Resource) -> Manifest:
    manifest = resource.manifest
    if resource.qualified_kind == kinds.SECRET:
        manifest = _with_data_only(manifest)
    normal: Manifest = _reduce(manifest, shape_of(resource.qualified_kind))
    if isinstance(normal.get("metadata"), dict):
        normal["metadata"]["namespace"] = resource.namespace
    return normal


def _reduce(value: Any, shape: Shape) -> Any:
    if isinstance(value, list):
        return [_reduce(item, shape) for item in value]
    if not isinstance(value, dict):
        return value
    reduced = {}
    for key, item in value.items():
        default = shape.get(key, shape.get("*", _NO_DEFAULT))
        # Outside the known shapes, an empty list may differ from none.
        if item is None or default is ANY or (shape and item == []):
            continue
        if default is QUANTITY:
            reduced[key] = _amount(item)
        elif isinstance(default, dict):
            item = _reduce(item, default)
            if item or isinstance(default, Marker):
                reduced[key] = item
        elif item != (default(value) if callable(default) else default):
            reduced[key] = _reduce(item, {})
    return reduced


def _amount(value: Any) -> Any:
    try:
        # Rounded, as 0.3 and 300m differ in a float's last place.
        return ComparedText(str(value), f"{quantity(Field(value, (), {})):.15g}")
    except Unreadable:
        return value


def _with_data_only(secret: Manifest) -> Manifest:
    data, texts = secret.get("data") or {}, secret.get("stringData")
    if not (isinstance(data, dict) and isinstance(texts, dict)):
        return secret
    encoded = {key: encode_secret(str(text)) for key, text in texts.items()}
    return secret | {"data": data | encoded, "stringData": None}


def encode_secret(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()
