"""Renders two stacks at once, each with its own code."""

import importlib
import multiprocessing
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from ..errors import BrokenOldSide, Failure
from ..project.rendering import Rendering, render
from ..project.stack_files import StackFile
from ..project.virtualenv import install_former_version

_COSTLY_IMPORTS = ("pulumi_kubernetes.core.v1", "pydantic.main")


def render_both(
    old: StackFile | None, new: StackFile | None, moved: tuple[Path, Path] | None = None
) -> tuple[Rendering | None, Rendering | None]:
    """Renders the old stack in a child process, while the new one is rendered in this one.

    `moved` is the repository, and the folder that holds a copy of its old commit.
    """
    if old is None:
        return None, render(new) if new else None
    # Imported before the fork, so that only one process spends the time.
    for name in _COSTLY_IMPORTS:
        importlib.import_module(name)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        pending = child.submit(_render_old, old, moved)
        rendered = render(new) if new else None
        try:
            return Rendering(old, *pending.result()), rendered
        except BrokenProcessPool:
            raise BrokenOldSide(f"{old.path}: the old program ended its process") from None
        except Failure as error:
            raise BrokenOldSide(str(error)) from None


def _render_old(stack_file: StackFile, moved: tuple[Path, Path] | None) -> tuple[Any, ...]:
    """Renders with the old code, and returns the fields of the `Rendering` that can be pickled."""
    folders = [stack_file.project_folder] if stack_file.project_folder else []
    if moved:
        repository, tree = moved
        if (old := stack_file.project_folder) and old.is_relative_to(tree):
            former = install_former_version(old, repository / old.relative_to(tree))
            folders += [former] if former else []
        # An editable install puts today's code on the path.
        entries = (Path(entry).resolve() for entry in sys.path)
        folders += [
            tree / it.relative_to(repository) for it in entries if it.is_relative_to(repository)
        ]
    _import_from([str(folder) for folder in folders])
    rendering = render(stack_file)
    return rendering.resources, rendering.outputs, rendering.unread


def _import_from(folders: list[str]) -> None:
    """Makes later imports prefer these folders, even for modules that are loaded already."""
    sys.path[:0] = folders
    shadowed = {module.name for module in pkgutil.iter_modules(folders)} - {"stackctl", "__main__"}
    for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
        del sys.modules[name]
