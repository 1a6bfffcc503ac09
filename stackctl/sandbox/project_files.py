"""The few things that the sandbox reads from a project's Pulumi.yaml and stack files.

The sandbox's `pulumi` imports this on every call, so it does without `stackctl.project`, which is
several times slower to import. A broken file counts as empty: Pulumi reports it when it is used.
"""

from pathlib import Path
from typing import Any

import yaml


def find_project(start: Path) -> Path | None:
    """Returns the nearest folder that has a Pulumi.yaml, searching upwards as Pulumi does."""
    return next((it for it in (start, *start.parents) if (it / "Pulumi.yaml").is_file()), None)


def project_settings(project: Path) -> dict[str, Any]:
    """Returns the contents of the project's Pulumi.yaml."""
    return _read(project / "Pulumi.yaml")


def stack_folder(project: Path) -> Path:
    """Returns the folder in which the project keeps its stack files."""
    settings = project_settings(project)
    moved = settings.get("stackConfigDir", settings.get("config"))
    return project / moved if isinstance(moved, str) else project


def stack_config(project: Path, stack_file: Path) -> dict[str, Any]:
    """Returns a stack's config, with the project's values where the stack file has none.

    The project's own keys come without their prefix.
    """
    settings = project_settings(project)
    inherited = {
        key: value.get("value", value.get("default")) if isinstance(value, dict) else value
        for key, value in _mapping(settings.get("config")).items()
    }
    config = inherited | _mapping(_read(stack_file).get("config"))
    prefix = f"{settings.get('name')}:"
    # Pulumi reads the older `namespace:config:name` as `namespace:name`.
    return {str(k).replace(":config:", ":", 1).removeprefix(prefix): v for k, v in config.items()}


def stack_contexts(project: Path, stack_file: Path) -> list[str]:
    """Returns the kube contexts that a stack sets in `cluster.context` or `kubernetes:context`."""
    config = stack_config(project, stack_file)
    if config.get("extends"):
        config = _with_inherited(config, project, stack_file)
    cluster = _mapping(config.get("cluster", config.get("agent-stack:cluster")))
    names = (cluster.get("context"), config.get("kubernetes:context"))
    return [name for name in names if isinstance(name, str)]


def _with_inherited(config: dict[str, Any], project: Path, stack_file: Path) -> dict[str, Any]:
    # These are slow to import, so only a stack that extends a file waits for them.
    from agent_stack.components.core.problems import SettingsError
    from agent_stack.components.stack.inheritance import with_inherited
    from agent_stack.components.stack.shared_files import shared_files

    try:
        name = str(project_settings(project).get("name", "agent-stack"))
        return with_inherited(config, shared_files(stack_file, project, name))
    except (SettingsError, ValueError):
        return config


def all_contexts(project: Path) -> list[str]:
    """Returns the kube contexts that any of the project's stacks sets."""
    files = stack_folder(project).glob("Pulumi.*.yaml")
    return [name for file in files for name in stack_contexts(project, file)]


def _read(file: Path) -> dict[str, Any]:
    try:
        return _mapping(yaml.load(file.read_bytes(), yaml.CSafeLoader))
    except (OSError, yaml.YAMLError, ValueError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
