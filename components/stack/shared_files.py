"""Finds and reads the shared files that a stack names with `extends`."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.outputs import entries_of
from ..core.problems import InvalidSetting, KeyPath, SettingsError, dotted, raise_if_any
from ..core.secret_value import ciphertext_of
from .documents import Document, Unreadable, as_pulumi_reads
from .files import PROJECT_FILE, own_keys, with_project_values, without_prefix
from .secure_values import advice

EXTENDS = "extends"
_MOST_FILES = 8
# What `pulumi stack init` writes into a stack's own file.
_SECRETS_SETTINGS = {"encryptionsalt", "secretsprovider", "encryptedkey"}
_BLANK = "has nothing after it: write null to remove what it inherits, or delete the key to keep it"


@dataclass(frozen=True)
class SharedFile:
    """A file that a stack extends, directly or through another shared file."""

    path: Path
    shown: str
    """The path for messages, from the project's folder."""
    written: dict[str, Any]
    """Its settings, with each scalar as it is spelt."""
    lines: dict[KeyPath, int]
    has_secrets_provider: bool

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Its settings, as Pulumi would pass them on from a stack file."""
        return dict(as_pulumi_reads(self.written))

    def line_of(self, path: KeyPath) -> int:
        """Returns the line of a setting, or of its nearest ancestor that is written down."""
        starts = (path[:length] for length in range(len(path), 0, -1))
        return next((self.lines[it] for it in starts if it in self.lines), 1)


def named_file(stack_file: Path, project_folder: Path, project: str) -> tuple[Any, Path]:
    """Returns a stack's `extends` as written, and the file that it is written in."""
    own = own_keys(Document(stack_file), project)
    value = with_project_values(own, project_folder, project).get(EXTENDS)
    return value, stack_file if EXTENDS in own else project_folder / PROJECT_FILE


def shared_files(stack_file: Path, project_folder: Path, project: str) -> list[SharedFile]:
    """Returns the files that a stack extends, the nearest first, or raises `SettingsError`."""
    value, named_in = named_file(stack_file, project_folder, project)
    if value in (None, ""):
        return []
    raise_if_any(InvalidSetting(path, _BLANK) for path in _blank(Document(stack_file), project))
    folder = _real(named_in.parent)
    repository = next((it for it in (folder, *folder.parents) if (it / ".git").exists()), None)
    chain: list[SharedFile] = []
    while value not in (None, ""):
        try:
            path = _resolve(value, folder, repository)
            if path in (_real(stack_file), *(it.path for it in chain)):
                raise ValueError(f"{value} is in this chain already, so the files form a cycle")
            if len(chain) == _MOST_FILES:
                raise ValueError(f"a stack can extend a chain of at most {_MOST_FILES} files")
        except ValueError as error:
            place = f"{chain[-1].shown}:{chain[-1].line_of((EXTENDS,))}: " if chain else ""
            raise SettingsError([InvalidSetting((EXTENDS,), f"{place}{error}")]) from None
        chain.append(_read(path, os.path.relpath(path, _real(project_folder)), project))
        value, folder = chain[-1].written.get(EXTENDS), path.parent
    return chain


def _resolve(value: Any, folder: Path, repository: Path | None) -> Path:
    """Returns the file that `extends` names.

    It must be in the repository, so that a pull request cannot reach the machine's other files,
    and so that an old commit never reads today's.
    """
    if not isinstance(value, str) or not value.isprintable() or Path(value).is_absolute():
        raise ValueError("expected the path of one file, relative to this one, such as shared.yaml")
    path = _real(folder / value)
    if repository and not path.is_relative_to(repository):
        raise ValueError(f"{value} is outside the git repository; keep the shared file inside it")
    if not os.path.isfile(path):  # noqa: PTH113 - `Path.is_file` raises on an overlong name.
        raise ValueError(f"there is no file {value}; the path is relative to the file that has it")
    return path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def _read(path: Path, shown: str, project: str) -> SharedFile:
    def error(line: int, cause: str) -> InvalidSetting:
        return InvalidSetting((EXTENDS,), f"{shown}:{line}: {cause}")

    try:
        document = Document(path)
        _require_a_stack_file(document, path)
    except Unreadable as unreadable:
        raise SettingsError([error(unreadable.line, str(unreadable))]) from None
    file = SharedFile(
        path,
        shown,
        own_keys(document, project),
        {_as_setting(at, project): it for at, it in document.lines.items() if at[0] == "config"},
        bool(_SECRETS_SETTINGS & document.data.keys()),
    )
    problems = [*_ignored_keys(document, project)]
    problems += (InvalidSetting(at, _BLANK) for at in _blank(document, project))
    for at in _secure_values(file.written, ()):
        cause = f"Pulumi decrypts a `secure` value only in a stack's own file. {advice(at)}"
        problems.append(InvalidSetting(at, f"{cause} in each stack"))
    raise_if_any(error(file.line_of(it.path), f"{dotted(it.path)}: {it.cause}") for it in problems)
    return file


def _require_a_stack_file(document: Document, path: Path) -> None:
    """Refuses a file in another format. It names no key, since it could be any file."""
    if not isinstance(document.data.get("config"), dict):
        raise Unreadable("is not in stack-file format: put the settings under `config:`")
    if document.later_documents:
        cause = "a second document would be ignored: remove the `---` above it"
        raise Unreadable(cause, document.later_documents[0])
    allowed = {"config", *(_SECRETS_SETTINGS if path.match("Pulumi.*.yaml") else ())}
    for key in document.data:
        if key not in allowed:
            cause = "this key would be ignored: only what is under `config:` is inherited"
            raise Unreadable(cause, document.lines[key,])


def _ignored_keys(document: Document, project: str) -> Iterator[InvalidSetting]:
    seen = set()
    for key in (without_prefix(it, project) for it in document.data["config"]):
        if ":" in key:
            cause = (
                f"would be ignored, since only keys with the prefix {project}: are inherited. "
                "Correct the prefix, or move the key to Pulumi.yaml or to each stack's file"
            )
            yield InvalidSetting((key,), cause)
        elif key in seen:
            yield InvalidSetting((key,), "is written twice")
        seen.add(key)


def _blank(document: Document, project: str) -> Iterator[KeyPath]:
    """Yields the settings with nothing after them. YAML reads that as null, so commenting out the
    last line under `backup:` would otherwise remove the inherited backups."""
    paths = (_as_setting(it, project) for it in document.blank if it[0] == "config")
    return (it for it in paths if it and ":" not in str(it[0]))


def _as_setting(path: KeyPath, project: str) -> KeyPath:
    """Turns a path from the top of a file, which starts with `config`, into a setting's."""
    return (*(without_prefix(key, project) for key in path[1:2]), *path[2:])


def _secure_values(written: Any, path: KeyPath) -> Iterator[KeyPath]:
    if path and ciphertext_of(written):
        yield path
    else:
        for key, inner in (entries_of(written) or {}).items():
            yield from _secure_values(inner, (*path, key))
