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
from .outputs import entries_of
from .problems import QUOTE_IT, InvalidSetting, KeyPath, suggest
from .sdk import Structure, built_in_kind, core_type, item_type, meta_type, structure_of

_EXPECTED = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_SHAPES: dict[Any, str] = {Mapping: "a mapping", Sequence: "a list"}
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
SINGLE = "a single value"
_PLAIN = (Mapping, list, tuple, str, int, float, type(None))
_NUMBER_OR_TEXT = ("port", "targetPort", "expr")


def shape_of(value: Any) -> str:
    """Returns "a mapping", "a list" or `SINGLE`, for comparisons and for messages."""
    if isinstance(value, Mapping):
        return "a mapping"
    return "a list" if isinstance(value, list | tuple) else SINGLE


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


def unknown_sections(obj: Manifest) -> Iterator[InvalidSetting]:
    """Yields each top-level key that a built-in kind lacks, which the SDK cannot be given."""
    kind = built_in_kind(obj["apiVersion"], obj["kind"])
    if structure := kind and structure_of(kind.arguments):
        for key in obj.keys() - structure.fields.keys() - {"status"}:
            hint = suggest(key, structure.fields, listing="valid keys")
            yield InvalidSetting((key,), f"unknown key; {hint}")


def malformed_as(type_name: str, value: Any) -> Iterator[InvalidSetting]:
    """Yields what is malformed in a value of a type in `core/v1`, such as Affinity."""
    return _compare(value, core_type(type_name), ())


def _compare_with_example(
    value: Any, example: Any, path: KeyPath, required: tuple[str, ...]
) -> Iterator[InvalidSetting]:
    """Yields where a custom object's value has another type than it had before the patch."""
    if any(it is None or not isinstance(it, _PLAIN) for it in (value, example)):
        return
    if shape_of(example) not in (SINGLE, shape_of(value)):
        yield InvalidSetting(path, f"expected {shape_of(example)}")
    elif isinstance(example, Mapping):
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
        for index, inner in enumerate(value if example else ()):
            if inner is None:
                yield InvalidSetting((*path, index), "is empty")
            yield from _compare_with_example(inner, example[0], (*path, index), required)
    else:
        kinds = (int, str) if path[-1] in _NUMBER_OR_TEXT else (type(example),)
        yield from _compare_scalar(value, kinds, path)


def _compare(value: Any, kind: Any, path: KeyPath) -> Iterator[InvalidSetting]:
    """Yields where a value does not fit its type in the SDK."""
    if not isinstance(value, _PLAIN):
        return  # An Output, which is not known yet.
    container, parts = typing.get_origin(kind), typing.get_args(kind)
    structure = structure_of(kind)
    shape = "a mapping" if structure else _SHAPES.get(container)
    if shape and shape != shape_of(value):
        yield InvalidSetting(path, f"expected {shape}")
    elif structure:
        yield from _compare_structure(value, structure, path)
    elif shape:
        for key, inner in (entries_of(value) or {}).items():
            yield from _compare(inner, item_type(parts[-1]), (*path, key))
    elif container is typing.Union or kind in _EXPECTED:
        scalars = tuple(each for each in parts or (kind,) if each in _EXPECTED)
        yield from _compare_scalar(value, scalars, path)


def _compare_structure(value: Any, structure: Structure, path: KeyPath) -> Iterator[InvalidSetting]:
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
                cause = f"unknown key; did you mean {names[near]}?"
                problems.append(InvalidSetting((*path, key), cause))
        else:
            problems += _compare(inner, structure.fields[key], (*path, key))
    # The constraints rely on every value below having the right type.
    refused = violations(structure.name, dict(value))
    yield from problems or (InvalidSetting((*path, *place), cause) for place, cause in refused)


def _compare_scalar(value: Any, kinds: tuple[Any, ...], path: KeyPath) -> Iterator[InvalidSetting]:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (float in kinds or QUANTITIES & set(path[-2:])):
        return
    if type(value) in kinds or (is_number and int in kinds and float(value).is_integer()):
        return
    needs_quotes = kinds == (str,) and isinstance(value, int | float)
    expected = " or ".join(_EXPECTED[kind] for kind in kinds)
    yield InvalidSetting(path, QUOTE_IT if needs_quotes else f"expected {expected}")


def _as_sent(value: Any, kind: Any) -> Any:
    """Returns the value as the SDK sends it: with field names in camelCase, and without nulls."""
    if isinstance(value, list | tuple) and (parts := typing.get_args(kind)):
        return [_as_sent(item, item_type(parts[0])) for item in value]
    if not (isinstance(value, Mapping) and (structure := structure_of(kind))):
        return value
    names = structure.manifest_names
    named = {names.get(key, str(key)): it for key, it in value.items() if it is not None}
    return {key: _as_sent(inner, structure.fields.get(key)) for key, inner in named.items()}
