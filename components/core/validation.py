"""Finds what is malformed in a patched object.

The structure of a built-in kind is read from the classes of Pulumi's Kubernetes SDK. A custom
kind is compared with the object as it was before the patch.
"""

import difflib
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .constraints import QUANTITIES, violations
from .manifests import Manifest
from .problems import QUOTE_IT, InvalidSetting, KeyPath
from .sdk import Structure, built_in_kind, item_type, meta_type, structure_of

_EXPECTED = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
# The schema calls these fields required, but the API server takes them as empty.
_NOT_ENFORCED = {
    "HTTPHeader.value",
    "NetworkPolicySpec.podSelector",
    "PreferredSchedulingTerm.preference",
    "SleepAction.seconds",
    "Sysctl.value",
}
# The fields that each CRD requires, for the custom kinds that the components declare.
_REQUIRED_BY_CRD = {
    "ClusterSecretStore": ("spec.provider",),
    "ExternalSecret": ("spec.data.secretKey", "spec.data.remoteRef", "spec.data.remoteRef.key"),
    "HTTPRoute": ("spec.parentRefs.name", "spec.rules.backendRefs.name"),
    "IngressRoute": (
        *("spec.routes", "spec.routes.match"),
        *("spec.routes.services.name", "spec.routes.middlewares.name"),
    ),
    "PrometheusRule": ("spec.groups.name", "spec.groups.rules.expr"),
    "ServiceMonitor": ("spec.endpoints", "spec.selector"),
}
_PLAIN = (Mapping, list, tuple, str, int, float, type(None))
_NUMBER_OR_TEXT = ("port", "targetPort", "expr")


def malformed_fields(obj: Manifest, original: Manifest) -> Iterator[InvalidSetting]:
    """Yields what is malformed in `obj`, which is `original` as patched. Paths start at the
    object."""
    if kind := built_in_kind(obj["apiVersion"], obj["kind"]):
        yield from _compare(_as_sent(obj, kind.arguments), kind.arguments, ())
    else:
        meta = meta_type("ObjectMeta")
        yield from _compare(_as_sent(obj["metadata"], meta), meta, ("metadata",))
        required = _REQUIRED_BY_CRD.get(obj["kind"], ())
        yield from _compare_with_example(obj.get("spec"), original.get("spec"), ("spec",), required)


def _compare_with_example(
    value: Any, example: Any, path: KeyPath, required: tuple[str, ...]
) -> Iterator[InvalidSetting]:
    """Yields where a custom object's value has another type than it had before the patch."""
    if any(it is None or not isinstance(it, _PLAIN) for it in (value, example)):
        return
    if isinstance(example, Mapping):
        if not isinstance(value, Mapping):
            yield InvalidSetting(path, "expected a mapping")
            return
        place = ".".join(key for key in path if isinstance(key, str))
        for parent, _, key in (each.rpartition(".") for each in required):
            if parent == place and value.get(key) is None:
                yield InvalidSetting((*path, key), "required, but not set")
        for key, inner in value.items():
            if key == "matchLabels":
                yield from _compare({key: inner}, meta_type("LabelSelector"), path)
            else:
                yield from _compare_with_example(inner, example.get(key), (*path, key), required)
    elif isinstance(example, list | tuple):
        if not isinstance(value, list | tuple):
            yield InvalidSetting(path, "expected a list")
            return
        for index, inner in enumerate(value if example else ()):
            if inner is None:
                yield InvalidSetting((*path, index), "is empty")
            yield from _compare_with_example(inner, example[0], (*path, index), required)
    else:
        kinds = (int, str) if path[-1] in _NUMBER_OR_TEXT else (type(example),)
        if cause := _wrong_scalar(value, kinds, path):
            yield InvalidSetting(path, cause)


def _compare(value: Any, kind: Any, path: KeyPath) -> Iterator[InvalidSetting]:
    """Yields where a value does not fit its type in the SDK."""
    if not isinstance(value, _PLAIN):
        return  # An Output, which is not known yet.
    container, parts = typing.get_origin(kind), typing.get_args(kind)
    if structure := structure_of(kind):
        yield from _compare_structure(value, structure, path)
    elif container is typing.Union or kind in _EXPECTED:
        scalars = tuple(each for each in parts or (kind,) if each in _EXPECTED)
        if cause := _wrong_scalar(value, scalars, path):
            yield InvalidSetting(path, cause)
    elif container is Mapping:
        if not isinstance(value, Mapping):
            yield InvalidSetting(path, "expected a mapping")
            return
        for key, inner in value.items():
            yield from _compare(inner, item_type(parts[1]), (*path, key))
    elif container is Sequence:
        if not isinstance(value, list | tuple):
            yield InvalidSetting(path, "expected a list")
            return
        for index, inner in enumerate(value):
            yield from _compare(inner, item_type(parts[0]), (*path, index))


def _compare_structure(value: Any, structure: Structure, path: KeyPath) -> Iterator[InvalidSetting]:
    if not isinstance(value, Mapping):
        yield InvalidSetting(path, "expected a mapping")
        return
    problems = [
        InvalidSetting((*path, key), "required, but not set")
        for key in structure.required
        if value.get(key) in (None, "", []) and f"{structure.name}.{key}" not in _NOT_ENFORCED
    ]
    for key, inner in value.items():
        if key not in structure.fields:
            # Any other unknown field may belong to a Kubernetes that is newer than the SDK.
            names = {name.lower(): name for name in structure.fields}
            for near in difflib.get_close_matches(key.lower(), names, 1, cutoff=0.85):
                problems.append(
                    InvalidSetting((*path, key), f"unknown key; did you mean {names[near]}?")
                )
        else:
            problems += _compare(inner, structure.fields[key], (*path, key))
    # The constraints rely on every value below having the right type.
    yield from problems or (it.under(*path) for it in violations(structure.name, dict(value)))


def _wrong_scalar(value: Any, kinds: tuple[Any, ...], path: KeyPath) -> str | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (float in kinds or QUANTITIES & set(path[-2:])):
        return None
    if type(value) in kinds or (is_number and int in kinds and float(value).is_integer()):
        return None
    if kinds == (str,) and isinstance(value, int | float):
        return QUOTE_IT
    return f"expected {' or '.join(_EXPECTED[kind] for kind in kinds)}"


def _as_sent(value: Any, kind: Any) -> Any:
    """Returns the value as the SDK sends it: with field names in camelCase, and without nulls."""
    if isinstance(value, list | tuple) and (parts := typing.get_args(kind)):
        return [_as_sent(item, item_type(parts[0])) for item in value]
    if not (isinstance(value, Mapping) and (structure := structure_of(kind))):
        return value
    names = structure.manifest_names
    named = {names.get(key, str(key)): it for key, it in value.items() if it is not None}
    return {key: _as_sent(inner, structure.fields.get(key)) for key, inner in named.items()}
