"""Looks up kinds, and the structure of their fields, in Pulumi's Kubernetes SDK.

This is the only module that uses `pulumi._types`, which is private. Pulumi has no public way to
read the types and the manifest names of an input class's fields.
"""

import inspect
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from pulumi import _types


class Structure(NamedTuple):
    """The fields of one of the API's object types, such as PodSpec."""

    name: str
    fields: dict[str, Any]
    """Each field's type, by its name in a manifest."""
    required: list[str]
    manifest_names: dict[str, str]
    """Each field's name in a manifest, by its snake_case name, which the SDK takes too."""


class BuiltInKind(NamedTuple):
    """The SDK's classes for a kind that Kubernetes itself defines."""

    resource: Any
    arguments: Any


@cache
def built_in_kind(api_version: str, kind: str) -> BuiltInKind | None:
    """Returns None for a custom kind. It imports only the one API group, as each is slow."""
    group, _, version = api_version.rpartition("/")
    if "." in group and not group.endswith(".k8s.io"):
        return None
    package = group.partition(".")[0] or "core"
    try:
        module = vars(import_module(f"pulumi_kubernetes.{package}.{version}.{kind}"))
    except ModuleNotFoundError:
        return None
    return BuiltInKind(module[kind], module.get(f"{kind}InitArgs") or module[f"{kind}Args"])


def meta_type(name: str) -> Any:
    """Returns the input class of a type in `meta/v1`, such as ObjectMeta."""
    return getattr(import_module("pulumi_kubernetes.meta.v1"), f"{name}Args")


def core_type(name: str) -> Any:
    """Returns the input class of a type in `core/v1`, such as Affinity."""
    return getattr(import_module("pulumi_kubernetes.core.v1"), f"{name}Args")


def item_type(annotation: Any) -> Any:
    """Returns the type inside `pulumi.Input[...]` and `Optional[...]`."""
    return _types.unwrap_type(annotation)


@cache
def structure_of(annotation: Any) -> Structure | None:
    """Returns the structure of one of the SDK's input classes, and None for any other type."""
    if not (inspect.isclass(annotation) and _types.is_input_type(annotation)):
        return None
    names = _types.input_type_py_to_pulumi_names(annotation)
    parameters = inspect.signature(annotation).parameters.values()
    return Structure(
        annotation.__name__.removesuffix("Args").removesuffix("Init"),
        _types.input_type_types(annotation),
        [names[each.name] for each in parameters if each.default is each.empty],
        names,
    )
