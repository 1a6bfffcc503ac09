"""Applies the `config` of Pulumi.yaml to a stack's config, by the engine's rules.

A project's value is used only where the stack sets none. The two are never merged, but a project's
key may be a path, such as `paperclip.volume.size`.
"""

import json
import re
from typing import Any

from ..errors import BadInput
from .pulumi_yaml import PulumiYaml

KeyPath = tuple[str | int, ...]

_ATTRIBUTES = ("type", "items", "description", "secret", "default", "value")
_TYPES = ("string", "integer", "boolean", "array", "object")
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_UNSET = object()


def apply_project_config(
    config: dict[str, Any], project_file: PulumiYaml, project: str
) -> dict[KeyPath, list[str]]:
    """Fills in `config`, and returns where in Pulumi.yaml each value that it added is written."""
    added = {}
    # A string in place of the mapping is the old spelling of `stackConfigDir`.
    is_folder = isinstance(project_file.data.get("config"), str)
    for key, entry in sorted({} if is_folder else project_file.mapping("config").items()):
        try:
            path = _path_of(key, project)
            declared = _declaration(entry, is_own=str(path[0]).startswith(f"{project}:"))
            attribute = "default" if "default" in declared else "value"
            if _get(config, path) is _UNSET:
                if attribute not in declared:
                    raise ValueError("has no default, so the stack file must set it")
                _set(config, path, declared[attribute])
                added[path] = ["config", key, *([attribute] if isinstance(entry, dict) else [])]
            _check_value(_get(config, path), declared)
        except ValueError as error:
            line = project_file.line_of(["config", key])
            raise BadInput(f"{project_file.shown}:{line}: {key}: {error}") from None
    return added


def full_key(key: str, project: str) -> str:
    """Returns a key as `namespace:name`, also if it is bare or `namespace:config:name`."""
    return key.replace(":config:", ":", 1) if ":" in key else f"{project}:{key}"


def is_encrypted(value: Any) -> bool:
    """Whether the value is, or contains, a `secure` value."""
    if isinstance(value, dict):
        return value.keys() == {"secure"} or any(map(is_encrypted, value.values()))
    return isinstance(value, list) and any(map(is_encrypted, value))


def _path_of(key: str, project: str) -> KeyPath:
    namespace, _, name = full_key(key, project).partition(":")
    if re.fullmatch(r"[-\w:]+", name):
        return (f"{namespace}:{name}",)
    # The components import Pulumi, which is slow, and most projects have no path among their keys.
    from agent_stack.components.stack.key_paths import parse_path

    first, *rest = parse_path(name)
    return (f"{namespace}:{first}", *rest)


def _declaration(entry: Any, is_own: bool) -> dict[str, Any]:
    """Validates an entry of the project's config, and returns it in its long form."""
    if isinstance(entry, str | int | list):
        return {"value": entry}
    if not isinstance(entry, dict) or entry.keys() - _ATTRIBUTES:
        raise ValueError("in Pulumi.yaml, a mapping or a fraction goes under `value:`")
    declared = {name: value for name, value in entry.items() if value is not None}
    if {"default", "value"} <= declared.keys():
        raise ValueError("set default or value, not both")
    if not is_own and ("value" not in declared or "type" in declared):
        raise ValueError("a key with another prefix than the project's takes a value, and no type")
    if "type" in declared and not _is_type(declared):
        raise ValueError(f"the type must be one of {', '.join(_TYPES)}, and an array needs items")
    if "default" in declared and "type" in declared and not _fits(declared["default"], declared):
        raise ValueError(f"the default is not of the type {declared['type']}")
    return declared


def _is_type(declared: Any) -> bool:
    if not isinstance(declared, dict) or declared.get("type") not in _TYPES:
        return False
    return declared["type"] != "array" or _is_type(declared.get("items"))


def _check_value(value: Any, declared: dict[str, Any]) -> None:
    """Checks a value against its declared type, if it has one and is not encrypted."""
    if "type" not in declared or is_encrypted(value):
        return
    if declared.get("secret"):
        raise ValueError("is declared secret, so set it with `pulumi config set --secret`")
    if not _fits(value if isinstance(value, dict | list) else as_text(value), declared):
        raise ValueError(f"the stack's value is not of the type {declared['type']}")


def as_text(value: Any) -> str:
    """Returns a value as the engine hands it to a program."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _fits(value: Any, declared: dict[str, Any]) -> bool:
    match declared["type"]:
        case "string":
            return isinstance(value, str)
        case "integer":
            return bool(_INTEGER.fullmatch(as_text(value)))
        case "boolean":
            return as_text(value) in ("true", "false")
        case "object":
            return isinstance(value, dict)
        case _:
            return isinstance(value, list) and all(_fits(it, declared["items"]) for it in value)


def _get(value: Any, path: KeyPath) -> Any:
    for key in path:
        members = dict(enumerate(value)) if isinstance(value, list) else value
        value = members.get(key, _UNSET) if isinstance(members, dict) else _UNSET
    return value


def _set(config: dict[str, Any], path: KeyPath, value: Any) -> None:
    if len(path) == 1:
        config[str(path[0])] = value
        return
    from agent_stack.components.stack.key_paths import with_default

    if isinstance(value, str):
        # Inside a structure the engine guesses the type, as `pulumi config set --path` does.
        is_number = _INTEGER.fullmatch(value) and (value == "0" or not value.startswith("0"))
        value = int(value) if is_number else {"true": True, "false": False}.get(value, value)
    config |= with_default(config, path, value)
