"""Finds what is malformed in a patched object.

The structure of a built-in kind is read from the classes of Pulumi's Kubernetes SDK. Of a custom
kind, only the metadata is known.
"""

import difflib
import importlib
import inspect
import typing
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from pulumi import _types as sdk_types

from .constraints import QUANTITIES, violations
from .manifests import TYPED_GROUPS, Manifest
from .problems import QUOTE_IT, KeyPath, Problem

_EXPECTED = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
# Published as required, but the API server takes them as empty.
_NOT_ENFORCED = {
    "HTTPHeader.value",
    "PreferredSchedulingTerm.preference",
    "SleepAction.seconds",
    "Sysctl.value",
}


class _Structure(NamedTuple):
    name: str
    fields: dict[str, Any]
    """Each field's type, by its name in a manifest."""
    required: list[str]
    python_names: dict[str, str]
    """The SDK takes a field under its snake_case name too."""


def flaws(obj: Manifest) -> Iterator[Problem]:
    """Each path starts at the object."""
    if group := TYPED_GROUPS.get(obj["apiVersion"]):
        module = importlib.import_module(f"pulumi_kubernetes.{group}.v1.{obj['kind']}")
        kind = getattr(module, f"{obj['kind']}InitArgs")
        yield from _compare(_as_sent(obj, kind), kind, ())
    else:
        meta = importlib.import_module("pulumi_kubernetes.meta.v1")
        metadata = _as_sent(obj["metadata"], meta.ObjectMetaArgs)
        yield from _compare(metadata, meta.ObjectMetaArgs, ("metadata",))


def _compare(value: Any, kind: Any, path: KeyPath) -> Iterator[Problem]:
    if not isinstance(value, Mapping | list | tuple | str | int | float | None):
        return  # An Output, which is not known yet.
    container, parts = typing.get_origin(kind), typing.get_args(kind)
    if _is_structure(kind):
        yield from _compare_structure(value, _structure(kind), path)
    elif container is typing.Union or kind in _EXPECTED:
        scalars = tuple(each for each in parts or (kind,) if each in _EXPECTED)
        if cause := _wrong_scalar(value, scalars, path):
            yield Problem(path, cause)
    elif container is Mapping:
        if not isinstance(value, Mapping):
            yield Problem(path, "expected a mapping")
            return
        for key, inner in value.items():
            yield from _compare(inner, sdk_types.unwrap_type(parts[1]), (*path, key))
    elif container is Sequence:
        if not isinstance(value, list | tuple):
            yield Problem(path, "expected a list")
            return
        for index, inner in enumerate(value):
            yield from _compare(inner, sdk_types.unwrap_type(parts[0]), (*path, index))


def _compare_structure(value: Any, structure: _Structure, path: KeyPath) -> Iterator[Problem]:
    if not isinstance(value, Mapping):
        yield Problem(path, "expected a mapping")
        return
    problems = [
        Problem((*path, key), "required, but not set")
        for key in structure.required
        if key not in value
    ]
    for key, inner in value.items():
        if key not in structure.fields:
            # Any other unknown field may belong to a Kubernetes that is newer than the SDK.
            for meant in difflib.get_close_matches(str(key), structure.fields, 1, cutoff=0.85):
                problems.append(Problem((*path, key), f"unknown key; did you mean {meant}?"))
        else:
            problems += _compare(inner, structure.fields[key], (*path, key))
    # The constraints rely on every value below having the right type.
    if problems or not _is_known(value):
        yield from problems
    else:
        found = violations(structure.name, dict(value))
        yield from (Problem((*path, *place), cause) for place, cause in found)


def _wrong_scalar(value: Any, kinds: tuple[Any, ...], path: KeyPath) -> str | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (float in kinds or QUANTITIES & set(path[-2:])):
        return None
    if type(value) in kinds or (is_number and int in kinds and float(value).is_integer()):
        return None
    if kinds == (str,) and isinstance(value, int | float):
        return QUOTE_IT
    return f"expected {' or '.join(_EXPECTED[kind] for kind in kinds)}"


def _is_known(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_known, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str | int | float | None)


def _as_sent(value: Any, kind: Any) -> Any:
    """The value as the SDK sends it: with its fields' names in camelCase, and without nulls."""
    if isinstance(value, list | tuple) and (parts := typing.get_args(kind)):
        return [_as_sent(item, sdk_types.unwrap_type(parts[0])) for item in value]
    if not (isinstance(value, Mapping) and _is_structure(kind)):
        return value
    structure = _structure(kind)
    named = {structure.python_names.get(k, k): it for k, it in value.items() if it is not None}
    return {key: _as_sent(inner, structure.fields.get(key)) for key, inner in named.items()}


def _is_structure(kind: Any) -> bool:
    return inspect.isclass(kind) and sdk_types.is_input_type(kind)


@cache
def _structure(cls: type) -> _Structure:
    name = cls.__name__.removesuffix("Args").removesuffix("Init")
    python_names = sdk_types.input_type_py_to_pulumi_names(cls)
    required = [
        python_names[parameter.name]
        for parameter in inspect.signature(cls).parameters.values()
        if parameter.default is parameter.empty
    ]
    enforced = [key for key in required if f"{name}.{key}" not in _NOT_ENFORCED]
    return _Structure(name, sdk_types.input_type_types(cls), enforced, python_names)
