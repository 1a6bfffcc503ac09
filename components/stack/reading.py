"""Turns Pulumi's configuration into settings, and reports every error in it at once."""

import difflib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pulumi
from pydantic import ValidationError

from ..core.credentials import pasted_secrets
from ..core.outputs import check_when_known
from ..core.problems import InvalidSetting, SettingsError, problems_of
from ..core.settings import FROM_A_FILE
from .consistency import inconsistencies
from .files import PROJECT_FILE, UNREADABLE, stack_files, written_settings
from .inheritance import origin_of, with_inherited, with_inherited_spelling
from .pulumi_config import all_config, is_secret
from .reservations import reserved_twice
from .secure_values import with_advice, with_secret_values
from .settings import StackSettings
from .shared_files import EXTENDS, SharedFile, named_file, shared_files
from .spelling import misread

# The engine does not say which stack file it read. The offline commands name it with this key,
# and whoever gives Pulumi `--config-file` names it with this variable.
_STACK_FILE = "stackctl:stackFile"
_STACK_FILE_VARIABLE = "AGENT_STACK_FILE"
_UNKNOWN_ORIGIN = (
    "is not written in the stack's Pulumi.NAME.yaml, so nothing shows what its path is relative "
    f"to. With `pulumi --config-file FILE`, also set {_STACK_FILE_VARIABLE}=FILE"
)


def read_settings() -> StackSettings:
    """Returns the current stack's settings from Pulumi's configuration, or raises
    `SettingsError`."""
    project = pulumi.get_project()
    raw: dict[str, Any] = {}
    problems: list[InvalidSetting] = []
    config = all_config()
    folder = _project_folder()
    file = _stack_file(config, folder)
    written = _as_written(file, folder)
    for full_key, text in config.items():
        prefix, _, key = full_key.partition(":")
        if full_key in ("kubernetes:context", "kubernetes:kubeconfig"):
            cause = "would be ignored: the cluster is cluster.context, in $KUBECONFIG"
            problems.append(InvalidSetting((full_key,), cause))
        elif prefix != project:
            if difflib.get_close_matches(prefix, [project], cutoff=0.8):
                problems.append(InvalidSetting((full_key,), f"did you mean {project}:{key}?"))
        elif is_secret(full_key):
            raw[key], found = with_secret_values(key, _decode(text), (written or {}).get(key))
            problems += found
        else:
            raw[key] = _decode(text)
    if raw.get(EXTENDS) is None:
        return parse_settings(raw, problems, written=written)
    try:
        shared = _shared_files(config[f"{project}:{EXTENDS}"], file, folder)
    except SettingsError as error:
        raise SettingsError([*problems, *error.problems]) from None
    written = with_inherited_spelling(written or {}, shared)
    try:
        return parse_settings(with_inherited(raw, shared), problems, written=written)
    except SettingsError as error:
        raise _with_origins(error, raw, shared) from None


def parse_settings(
    raw: Mapping[str, Any],
    found: Iterable[InvalidSetting] = (),
    *,
    written: Mapping[str, Any] | None = None,
) -> StackSettings:
    """Returns validated settings, or raises one `SettingsError` with everything that is wrong.

    `raw` is a stack file's `config`, without the keys' prefix. `found` holds errors to report along
    with its own. `written` is `raw` with every scalar as it is spelt in the file, if that is known.
    """
    settings = _parse(raw, found, written)
    settings = check_when_known(settings, lambda known: _parse(known.as_given(), (), None))
    return settings.with_checked_outputs()


def _parse(
    raw: Mapping[str, Any], found: Iterable[InvalidSetting], written: Mapping[str, Any] | None
) -> StackSettings:
    problems = [*found, *pasted_secrets(raw)]
    if raw.get(EXTENDS):
        cause = "would be ignored here: only read_settings() reads the file that it names"
        problems.append(InvalidSetting((EXTENDS,), cause))
    others = list(inconsistencies(raw))
    try:
        settings = StackSettings.model_validate(raw, by_name=False, context=FROM_A_FILE)
    except ValidationError as error:
        problems += _outside(problems, misread(written, raw, None))
        others = [*problems_of(error, StackSettings), *others]
    else:
        parsed = settings.model_dump(mode="json", by_alias=True) if written else None
        problems += _outside(problems, misread(written, raw, parsed))
        others = others or list(reserved_twice(settings))
        if not problems and not others:
            return settings
    raise SettingsError(map(with_advice, [*problems, *_outside(problems, others)]))


def _outside(
    reported: list[InvalidSetting], others: Iterable[InvalidSetting]
) -> list[InvalidSetting]:
    """Returns the other problems, without those at or below a reported path, which may hold a
    secret."""
    paths = [problem.path for problem in reported]
    return [it for it in others if not any(it.path[: len(path)] == path for path in paths)]


def _project_folder() -> Path:
    """Returns the folder of Pulumi.yaml. With `main`, the program runs in a folder below it."""
    here = Path.cwd()
    return next((it for it in (here, *here.parents) if (it / PROJECT_FILE).is_file()), here)


def _stack_file(config: Mapping[str, str], folder: Path) -> Path:
    """Returns the current stack's file, which need not exist."""
    if given := config.get(_STACK_FILE) or os.environ.get(_STACK_FILE_VARIABLE):
        return folder / given
    stack = pulumi.get_stack()
    return stack_files(folder).get(stack, folder / f"Pulumi.{stack}.yaml")


def _as_written(file: Path, folder: Path) -> dict[str, Any] | None:
    """Returns the stack file's settings with every scalar as it is spelt, if the file can be
    read."""
    try:
        return written_settings(file, folder)
    except UNREADABLE:
        return None  # Pulumi has read the settings, so only their spelling goes unchecked.


def _shared_files(extends: str, file: Path, folder: Path) -> list[SharedFile]:
    """Returns the files that the stack extends, if the engine's `extends` is that of this file."""
    with suppress(*UNREADABLE):
        written, _ = named_file(file, folder, pulumi.get_project())
        # A list or a mapping gets an error of its own.
        if written == extends or isinstance(written, list | dict):
            return shared_files(file, folder, pulumi.get_project())
    raise SettingsError([InvalidSetting((EXTENDS,), _UNKNOWN_ORIGIN)])


def _with_origins(
    error: SettingsError, own: Mapping[str, Any], shared: Sequence[SharedFile]
) -> SettingsError:
    """Returns the error with the file and line of each inherited setting in its message.

    Its `problems` stay as they are, since stackctl places them itself.
    """
    lines = ["invalid settings:"]
    for problem in error.problems:
        file = origin_of(problem.path, own, shared)
        place = f"{file.shown}:{file.line_of(problem.path)}: " if file else ""
        lines.append(f"{place}{problem}")
    error.args = ("\n  ".join(lines),)
    return error


def _decode(text: str) -> Any:
    """Decodes a config value. Pulumi passes structures as JSON, and an empty key as empty text."""
    try:
        return json.loads(text)
    except ValueError:
        return text or None
