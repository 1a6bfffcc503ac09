"""What a stack inherits through `extends`. The program and stackctl both read it from here."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from ..core.outputs import entries_of
from ..core.problems import KeyPath, SettingsError
from .files import UNREADABLE, with_project_values
from .merging import merged
from .shared_files import EXTENDS, SharedFile, shared_files

_NAMES_OF_SHARED_FILES = {f"Pulumi.{it}.yaml" for it in ("base", "common", "defaults", "shared")}
_ABSENT = object()


def with_inherited(own: Mapping[str, Any], shared: Sequence[SharedFile]) -> dict[str, Any]:
    """Returns a stack's own settings merged over those of its shared files, the nearest first."""
    return _stacked(own, [it.settings for it in shared])


def with_inherited_spelling(own: Mapping[str, Any], shared: Sequence[SharedFile]) -> dict[str, Any]:
    """Does the same as `with_inherited`, for settings with each scalar as it is spelt."""
    return _stacked(own, [it.written for it in shared])


def _stacked(own: Mapping[str, Any], below: list[dict[str, Any]]) -> dict[str, Any]:
    result = reduce(merged, [*reversed(below), dict(own)])
    return {key: value for key, value in result.items() if not (below and key == EXTENDS)}


def origin_of(
    path: KeyPath, own: Mapping[str, Any], shared: Sequence[SharedFile]
) -> SharedFile | None:
    """Returns the shared file that a setting comes from, or None if it is the stack's own.

    A setting that no file has is traced by its nearest ancestor.
    """
    if not shared:
        return None
    result = with_inherited(own, shared)
    for length in range(len(path), 0, -1):
        is_kept = _at(result, path[:length]) is not _ABSENT
        for file in (None, *shared):
            value = _at(file.settings if file else own, path[:length])
            # A file that removes a setting is the reason why it is missing.
            if value is not _ABSENT and (is_kept or value in (None, "")):
                return file
    return None


def only_shared(files: Collection[Path], project_folder: Path, project: str) -> set[Path]:
    """Returns those of a project's Pulumi.NAME.yaml files that are shared files and not stacks.

    One stack may extend another, and must then still be reviewed and checked for clashes. So a
    file that is extended stays a stack, unless it lacks a cluster or its name says otherwise.
    """
    found = set()
    for file in files:
        with suppress(SettingsError, *UNREADABLE):  # Reading that stack reports the error.
            chain = shared_files(file, project_folder, project)
            for index, each in enumerate(chain):
                own = with_project_values(each.settings, project_folder, project)
                context = _at(with_inherited(own, chain[index + 1 :]), ("cluster", "context"))
                is_no_stack = context is _ABSENT or each.path.name in _NAMES_OF_SHARED_FILES
                if is_no_stack and not each.has_secrets_provider:
                    found.add(each.path)
    # Only the folder is resolved, since a stack's file may be a link to a shared one.
    return {file for file in files if file.parent.resolve() / file.name in found}


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = (entries_of(value) or {}).get(key, _ABSENT)
    return value
