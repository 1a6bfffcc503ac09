"""The programs that are timed."""

import sys
from pathlib import Path

from stackctl.toolchain.cache import ensure
from tests.support.tools import KUBE_LINTER

from .timing import Command

PROJECT = Path(__file__).parents[2]


def stackctl(*arguments: str | Path, prints: str = "") -> Command:
    return Command([Path(sys.executable).with_name("stackctl"), *arguments], PROJECT, prints=prints)


def python(source: str) -> Command:
    return Command([sys.executable, "-c", source], PROJECT)


def kube_linter(path: Path) -> Command:
    """With its default checks, which always find something in the corpus."""
    program = ensure(KUBE_LINTER) / "kube-linter"
    return Command([program, "lint", path], path.parent, statuses=(1,), prints="lint errors")
