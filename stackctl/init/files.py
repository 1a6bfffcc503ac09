"""Writes the files of a new project. A file that exists is never changed."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from ..errors import BadInput
from ..project.layout import VIRTUALENV
from ..project.pack import pack_files
from ..project.pulumi_yaml import PulumiYaml
from ..project.stack_files import DEFAULT_PROJECT, PROJECT_FILE

TEMPLATES = Path(__file__).with_name("templates")
RENOVATE = "renovate.json"
_RENOVATE_PATTERNS = ("renovate.json*", ".git*/renovate.json*", ".renovaterc*")
_FROM_TEMPLATES = {
    PROJECT_FILE: "project.yaml",
    "__main__.py": "program.py.in",
    ".gitignore": "gitignore",
    ".github/actions/setup/action.yml": "action.yml",
    ".github/workflows/review.yml": "review.yml",
    ".github/workflows/comment.yml": "comment.yml",
}


def fixed_files() -> dict[str, bytes]:
    """Returns the files that are the same in every project, by their paths in it."""
    files = {path: (TEMPLATES / name).read_bytes() for path, name in _FROM_TEMPLATES.items()}
    return files | {f"policies/{name}": it for name, it in pack_files(f"../{VIRTUALENV}").items()}


def renovate_files(folder: Path) -> dict[str, bytes]:
    """Returns Renovate's configuration, unless the folder has one under another name.

    Renovate reads only the first that it finds, so ours would turn the user's own off.
    """
    others = (it for pattern in _RENOVATE_PATTERNS for it in folder.glob(pattern))
    if any(it != folder / RENOVATE for it in others):
        return {}
    return {RENOVATE: (TEMPLATES / RENOVATE).read_bytes()}


def refuse_another_project(folder: Path) -> None:
    """Raises `BadInput` if the folder holds a program that would not read the new stack file."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    if (folder / PROJECT_FILE).exists():
        is_another = PulumiYaml(folder / PROJECT_FILE).data.get("name") != DEFAULT_PROJECT
    else:
        is_another = (folder / "__main__.py").exists()
    if is_another:
        raise BadInput(f"{folder} holds another program: choose a new folder")


def write_missing(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """Writes each file that does not exist. Returns those that exist with other contents."""
    different = []
    for name, content in files.items():
        path = folder / name
        try:
            if not os.path.lexists(path):
                _create(path, content)
            elif not (path.is_file() and path.read_bytes() == content):
                different.append(name)
        except OSError as error:
            raise BadInput(f"{path}: cannot be written: {error.strerror}") from None
    return different


def _create(path: Path, content: bytes) -> None:
    """Makes the file appear whole, since the next run would keep half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
