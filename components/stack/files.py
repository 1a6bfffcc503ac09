"""Reads stack files from inside the program, to see the other stacks and how values are spelt.

Pulumi's configuration shows neither. stackctl has a reader of its own, which this package cannot
import, and a test holds the two to the same cases.
"""

from pathlib import Path
from typing import Any

import pulumi

from .documents import Document
from .documents import Unquoted as Unquoted
from .key_paths import parse_path, with_default

PROJECT_FILE = "Pulumi.yaml"
UNREADABLE = (OSError, ValueError)


def stack_files(project_folder: Path) -> dict[str, Path]:
    """Returns the project's Pulumi.NAME.yaml files, by the names of their stacks."""
    try:
        project = Document(project_folder / PROJECT_FILE).data
    except UNREADABLE:
        project = {}
    moved = project.get("stackConfigDir", project.get("config"))
    folder = project_folder / moved if isinstance(moved, str) else project_folder
    return {it.stem.removeprefix("Pulumi."): it for it in sorted(folder.glob("Pulumi.*.yaml"))}


def written_settings(file: Path, project_folder: Path) -> dict[str, Any]:
    """Returns a stack's settings with each scalar as text, and the project's values filled in.

    What the stack inherits through `extends` is not among them.
    """
    project = pulumi.get_project()
    settings = own_keys(Document(file), project)
    return with_project_values(settings, project_folder, project) if settings else {}


def with_project_values(settings: dict[str, Any], folder: Path, project: str) -> dict[str, Any]:
    """Returns a stack's settings with the values of the folder's Pulumi.yaml, where it has none."""
    for key, declared in sorted(own_keys(Document(folder / PROJECT_FILE), project).items()):
        is_declaration = isinstance(declared, dict)
        value = declared.get("value", declared.get("default")) if is_declaration else declared
        if value is not None:
            settings = with_default(settings, parse_path(key), value)
    return settings


def own_keys(document: Document, project: str) -> dict[str, Any]:
    """Returns the keys of a file's `config` that belong to this project, without the prefix."""
    config = document.data.get("config") or {}
    if isinstance(config, str):  # The old spelling of `stackConfigDir`.
        return {}
    if not isinstance(config, dict):
        raise ValueError("config: expected a mapping")
    by_key = {without_prefix(key, project): value for key, value in config.items()}
    return {key: value for key, value in by_key.items() if ":" not in key}


def without_prefix(key: object, project: str) -> str:
    """Returns a key of `config` without the project's prefix. Any other prefix stays."""
    return str(key).replace(":config:", ":", 1).removeprefix(f"{project}:")
