"""Reads stack files from inside the program, to see the other stacks and how values are spelt.

Pulumi's configuration shows neither. stackctl has a reader of its own, which this package cannot
import, and a test holds the two to the same cases.
"""

from pathlib import Path
from typing import Any

import pulumi
import yaml
from yaml.composer import Composer

from .key_paths import parse_path, with_default

UNREADABLE = (OSError, ValueError, RecursionError, yaml.YAMLError)
_MAX_BYTES = 2**20
_NULL = "tag:yaml.org,2002:null"
_TEXT = "tag:yaml.org,2002:str"


class Unquoted(str):
    """The text of a scalar without quotes, which Pulumi may take for a number or a date."""


def stack_files(project_folder: Path) -> dict[str, Path]:
    """Returns the project's stack files, by the names of their stacks."""
    try:
        project = _load(project_folder / "Pulumi.yaml")
    except UNREADABLE:
        project = {}
    moved = project.get("stackConfigDir", project.get("config"))
    folder = project_folder / moved if isinstance(moved, str) else project_folder
    return {it.stem.removeprefix("Pulumi."): it for it in sorted(folder.glob("Pulumi.*.yaml"))}


def written_settings(file: Path, project_folder: Path) -> dict[str, Any]:
    """Returns a stack's settings with each scalar as text, and the project's values filled in."""
    settings = _own_keys(_load(file))
    if not settings:
        return {}
    for key, declared in sorted(_own_keys(_load(project_folder / "Pulumi.yaml")).items()):
        is_declaration = isinstance(declared, dict)
        value = declared.get("value", declared.get("default")) if is_declaration else declared
        if value is not None:
            settings = with_default(settings, parse_path(key), value)
    return settings


def _own_keys(document: dict[str, Any]) -> dict[str, Any]:
    """Returns the keys of a file's `config` that belong to this project, without the prefix."""
    config = document.get("config") or {}
    if isinstance(config, str):  # The old spelling of `stackConfigDir`.
        return {}
    prefix = f"{pulumi.get_project()}:"
    by_key = {
        str(key).replace(":config:", ":", 1).removeprefix(prefix): it for key, it in config.items()
    }
    return {key: value for key, value in by_key.items() if ":" not in key}


def _load(file: Path) -> dict[str, Any]:
    if not file.exists():
        return {}
    if not file.is_file() or file.stat().st_size > _MAX_BYTES:
        raise ValueError("not a stack file")
    return next(yaml.load_all(file.read_bytes(), _Loader), None) or {}


class _Loader(Composer, yaml.CSafeLoader):
    """Loads YAML with its scalars left as text, since PyYAML's rules for them are not Pulumi's."""

    def __init__(self, stream: bytes) -> None:
        # libyaml parses, since it accepts the tabs that Pulumi does. Python composes, since in C
        # deep nesting would overflow the stack.
        yaml.CSafeLoader.__init__(self, stream)
        Composer.__init__(self)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Returns a node's tag. Only a scalar written with `!!str` keeps the tag for text."""
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return "!untagged" if tag == _TEXT else tag

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            return super().construct_object(node, deep)
        if node.tag == _NULL:
            return None
        return node.value if node.style or node.tag == _TEXT else Unquoted(node.value)
