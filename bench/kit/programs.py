"""The programs that are timed."""

import sys
from pathlib import Path

from stackctl.toolchain.cache import ensure
from tests.support.tools import KUBE_LINTER

from .timing import Command

PROJECT = Path(__file__).parents[2]


def stackctl(*arguments: str | Path, prints: str = "") -> Command:
    """Returns the command that runs `stackctl` in this project."""
    return Command([Path(sys.executable).with_name("stackctl"), *arguments], PROJECT, prints=prints)


def python(source: str) -> Command:
    """Returns the command that runs Python source in this project."""
    return Command([sys.executable, "-c", source], PROJECT)


def kube_linter(path: Path) -> Command:
    """Returns the command that runs kube-linter's default checks, which fail on the corpus."""
    program = ensure(KUBE_LINTER) / "kube-linter"
    return Command([program, "lint", path], path.parent, statuses=(1,), prints="lint errors")
