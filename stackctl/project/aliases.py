"""The URNs under which the engine looks for a resource's earlier state."""

from collections.abc import Iterable
from typing import Any

_ROOT = "pulumi:pulumi:Stack"


def former_urns(request: Any, urn: str, parent_aliases: Iterable[str]) -> tuple[str, ...]:
    """Those that a registration names, and those that it inherits from its parent."""
    own = [alias.urn or _resolve(alias.spec, request, urn) for alias in request.aliases]
    inherited = [
        _inherit(each, _name(request.parent), parent_alias)
        for parent_alias in parent_aliases
        for each in (urn, *own)
    ]
    return tuple(dict.fromkeys(own + inherited))


def _resolve(spec: Any, request: Any, urn: str) -> str:
    stack, project, _ = urn.removeprefix("urn:pulumi:").split("::", 2)
    parent = "" if spec.noParent else spec.parentUrn or request.parent
    chain = _chain(parent) if parent else _ROOT
    types = ("" if chain == _ROOT else f"{chain}$") + (spec.type or request.type)
    name = spec.name or request.name
    return f"urn:pulumi:{spec.stack or stack}::{spec.project or project}::{types}::{name}"


def _inherit(urn: str, parent_name: str, parent_alias: str) -> str:
    name = _name(urn)
    if name.startswith(parent_name):
        name = _name(parent_alias) + name.removeprefix(parent_name)
    under_parent = parent_alias.removesuffix(f"::{_name(parent_alias)}")
    return f"{under_parent}${_chain(urn).rpartition('$')[2]}::{name}"


def _chain(urn: str) -> str:
    return urn.split("::", 3)[2]


def _name(urn: str) -> str:
    return urn.split("::", 3)[3]
