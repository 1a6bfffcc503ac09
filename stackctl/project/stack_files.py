"""Finds a stack file and its project, and reads them as Pulumi does.

It imports the components, and Pulumi with them, only for a project that uses `extends`.
"""

import difflib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import BadInput
from ..terminal import printable, progress
from .config import KeyPath, apply_project_config, as_text, full_key, is_encrypted
from .pulumi_yaml import MAX_BYTES, PulumiYaml, shown_path
from .selection import selected_stack

if TYPE_CHECKING:
    from agent_stack.components.stack.shared_files import SharedFile

PROJECT_FILE = "Pulumi.yaml"
DEFAULT_PROJECT = "agent-stack"


class StackFile:
    """A stack's Pulumi.NAME.yaml, and the project that it belongs to. Files are read on demand."""

    def __init__(self, path: Path, name: str, project_folder: Path | None) -> None:
        self.path = path
        self.name = name.rpartition("/")[2]
        self.full_name = name
        """The name to give Pulumi, which may be `organization/project/stack`."""
        self.project_folder = project_folder
        """Where Pulumi.yaml and the program are. None when only the package is installed."""

    @property
    def shown(self) -> str:
        """The file's path for messages: a relative one if possible, which SARIF needs."""
        return self._document.shown

    @property
    def project_settings(self) -> dict[str, Any]:
        """The contents of the project's Pulumi.yaml, or nothing outside a project."""
        return self._project_file.data if self._project_file else {}

    @property
    def project(self) -> str:
        """The project's name."""
        return str(self.project_settings.get("name", DEFAULT_PROJECT))

    @property
    def config(self) -> dict[str, Any]:
        """The stack's config by full key, with the project's values where the stack has none."""
        return self._config_and_origins[0]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config keys of the project itself without their prefix, inherited ones included."""
        if not self.shared_files:
            return self.config_of(self.project)
        from agent_stack.components.stack.inheritance import with_inherited

        return with_inherited(self.config_of(self.project), self.shared_files)

    @cached_property
    def shared_files(self) -> "list[SharedFile]":
        """The files that the stack extends, the nearest first.

        It is empty if they cannot be read. The program then reports why, or is someone's own and
        means something else by `extends`.
        """
        if not self._uses_extends:
            return []
        from agent_stack.components.core.problems import SettingsError
        from agent_stack.components.stack.shared_files import shared_files

        with suppress(SettingsError, ValueError):
            return shared_files(self.path, self.project_folder or Path.cwd(), self.project)
        return []

    @property
    def files(self) -> list[str]:
        """The stack's file and its shared files, as messages show them."""
        return [self.shown, *(shown_path(it.path) for it in self.shared_files)]

    @property
    def engine_variables(self) -> dict[str, str]:
        """The environment that tells the program which file this is, since the engine does not."""
        return {"AGENT_STACK_FILE": str(self.path.absolute())}

    def config_of(self, namespace: str) -> dict[str, Any]:
        """Returns the keys with this prefix, such as `kubernetes`, with the prefix taken off."""
        prefix = f"{namespace}:"
        return {k.removeprefix(prefix): v for k, v in self.config.items() if k.startswith(prefix)}

    @property
    def context(self) -> str:
        """The `cluster.context` of an agent-stack file. `Rendering.context` suits any program."""
        match self.settings:
            case {"cluster": {"context": context}}:
                return str(context)
        raise BadInput(f"{self.shown}: cluster.context is not set")

    @property
    def is_in_usual_place(self) -> bool:
        """Whether Pulumi finds this file from the stack's name alone."""
        folder = self.project_folder
        usual = folder and _stack_folder(folder).resolve() / f"Pulumi.{self.name}.yaml"
        return self.path.resolve() == usual

    def engine_config(self) -> tuple[dict[str, str], list[str]]:
        """Returns the config as the engine hands it to a program, and its encrypted keys."""
        texts = {key: as_text(value) for key, value in self.config.items()}
        return texts, [key for key, value in self.config.items() if is_encrypted(value)]

    def place_of(self, keys: Sequence[str | int]) -> tuple[str, int]:
        """Returns a setting's file and line: in the stack file, Pulumi.yaml or a shared file."""
        if self.shared_files:
            from agent_stack.components.stack.inheritance import origin_of

            if file := origin_of(tuple(keys), self.config_of(self.project), self.shared_files):
                return shown_path(file.path), file.line_of(tuple(keys))
        path = (full_key(str(keys[0]), self.project), *keys[1:]) if keys else ()
        for start, written_at in reversed(self._config_and_origins[1].items()):
            if self._project_file and path[: len(start)] == start:
                line = self._project_file.line_of([*written_at, *path[len(start) :]])
                return self._project_file.shown, line
        return self.shown, self.line_of(keys)

    def line_of(self, keys: Sequence[str | int]) -> int:
        """Returns the line of a setting, or of its nearest ancestor that is written down."""
        path = list(keys)
        if path and path[0] not in self._document.mapping("config"):
            path[0] = full_key(str(path[0]), self.project)
        return self._document.line_of(["config", *path])

    @property
    def _uses_extends(self) -> bool:
        with suppress(BadInput):  # One broken file must not keep the others from being listed.
            return "extends" in self.config_of(self.project)
        return False

    @cached_property
    def _document(self) -> PulumiYaml:
        return PulumiYaml(self.path)

    @cached_property
    def _project_file(self) -> PulumiYaml | None:
        return PulumiYaml(self.project_folder / PROJECT_FILE) if self.project_folder else None

    @cached_property
    def _config_and_origins(self) -> tuple[dict[str, Any], dict[KeyPath, list[str]]]:
        if self._document.data.get("environment"):
            raise BadInput(f"{self.shown}: `environment` needs Pulumi Cloud, so it cannot be read")
        written = self._document.mapping("config")
        config = {full_key(key, self.project): value for key, value in written.items()}
        if not self._project_file:
            return config, {}
        return config, apply_project_config(config, self._project_file, self.project)


def find_stack(stack: str | None, config: Path | None) -> StackFile:
    """Returns the stack file that `--stack` or `--config` names, or else the default stack's."""
    if config is not None:
        project = find_project(config.absolute().parent) or find_project(Path.cwd())
        return StackFile(config, stack or config.stem.removeprefix("Pulumi."), project)
    if stack is None:
        stack = default_stack()
    folder = current_folder()
    if found := stack_named(stack, folder):
        return found
    name, stacks = stack.rpartition("/")[2], [each.name for each in stacks_in(folder)]
    if (_stack_folder(folder) / f"Pulumi.{name}.yaml").is_file():
        raise BadInput(f"Pulumi.{name}.yaml is a shared file; the stacks: {', '.join(stacks)}")
    nearest = difflib.get_close_matches(name, stacks, n=1)
    known = f"its stacks: {', '.join(stacks)}" if stacks else "create it, even if it is empty"
    hint = f"did you mean {nearest[0]}?" if nearest else known
    raise BadInput(f"no Pulumi.{name}.yaml in {folder}; {hint}")


def stack_named(name: str, folder: Path) -> StackFile | None:
    """Returns a stack of the project in this folder. The name may start with an organization."""
    named = (StackFile(it.path, name, it.project_folder) for it in stacks_in(folder))
    return next((it for it in named if it.path.name == f"Pulumi.{it.name}.yaml"), None)


def default_stack(otherwise: str = "give --stack NAME or --config FILE") -> str:
    """Returns the name of the stack that is meant when none is given, and says so on stderr.

    `otherwise` is the advice for a folder that has no stack.
    """
    folder = current_folder()
    project = folder / PROJECT_FILE
    if name := os.environ.get("PULUMI_STACK"):
        reason = "which PULUMI_STACK names"
    elif project.is_file() and (name := selected_stack(project, PulumiYaml(project).data)):
        reason = "which Pulumi has selected"
    elif len(names := [each.name for each in stacks_in(folder)]) == 1:
        name, reason = names[0], "which is the only one"
    elif names:
        raise BadInput(
            f"no stack is selected, and there are several: {printable(', '.join(names))}."
            " Give --stack NAME, or run `pulumi stack select NAME`"
        )
    else:
        raise BadInput(f"{folder} has no stack file: {otherwise}")
    progress(printable(f"Using the stack {name}, {reason}."))
    return name


def stacks_in(folder: Path) -> list[StackFile]:
    """Returns the stack files of the project in this folder, without any shared file."""
    project = folder if (folder / PROJECT_FILE).is_file() else None
    paths = sorted(_stack_folder(folder).glob("Pulumi.*.yaml"))
    stacks = [StackFile(path, path.stem.removeprefix("Pulumi."), project) for path in paths]
    if not any(it.shared_files for it in stacks if _mentions_extends(it.path, folder)):
        return stacks
    from agent_stack.components.stack.inheritance import only_shared

    shared = only_shared(paths, folder, stacks[0].project)
    return [it for it in stacks if it.path not in shared]


def _mentions_extends(stack_file: Path, folder: Path) -> bool:
    """Whether the stack may use `extends`. This spares the others from being parsed."""
    for path in filter(Path.is_file, (stack_file, folder / PROJECT_FILE)):
        with suppress(OSError), path.open("rb") as stream:
            if b"extends" in stream.read(MAX_BYTES):
                return True
    return False


def current_folder() -> Path:
    """Returns the folder of the project that the user is in, or else the working folder."""
    return find_project(Path.cwd()) or Path.cwd()


def find_project(start: Path) -> Path | None:
    """Returns the nearest folder, from `start` upwards, that has a Pulumi.yaml."""
    return next((each for each in (start, *start.parents) if (each / PROJECT_FILE).is_file()), None)


def _stack_folder(folder: Path) -> Path:
    """Returns the folder in which a project keeps its stack files."""
    if not (folder / PROJECT_FILE).is_file():
        return folder
    declared = PulumiYaml(folder / PROJECT_FILE).data
    moved = declared.get("stackConfigDir", declared.get("config"))
    return folder / moved if isinstance(moved, str) else folder
