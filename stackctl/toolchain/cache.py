"""The per-user cache of tools. One process installs each, and none uses a partial install."""

import fcntl
import hashlib
import operator
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..terminal import progress
from .sources import INTERRUPTED, ToolSource, Unavailable

HEARTBEAT_SECONDS = 30
Result = TypeVar("Result")


@dataclass(frozen=True)
class Tool:
    """Something to install into the cache, and the ways to obtain it."""

    name: str
    sources: tuple[ToolSource, ...]
    """The sources are tried in order, until one works."""


def cache_folder() -> Path:
    """Returns the cache's folder, which is `~/.cache/agent-stack` unless a variable moves it."""
    if chosen := os.environ.get("AGENT_STACK_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-stack"


def ensure(tool: Tool) -> Path:
    """Returns the folder that holds the tool's programs, and installs the tool first if need be."""
    # The folder is named after the sources, so that clones at different versions can share a cache.
    recipe = hashlib.sha256(repr(tool.sources).encode()).hexdigest()[:10]
    prefix = cache_folder() / f"{tool.name}-{recipe}"
    # The folder cannot be renamed into place, since conda writes its path into the packages.
    complete = prefix / ".complete"
    if not complete.exists():
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with locked(prefix.parent / f"{prefix.name}.lock", f"installing {tool.name}"):
                if not complete.exists():
                    _install(tool, prefix)
                    complete.touch()
        except OSError as error:
            raise Unavailable(
                f"cannot install {tool.name}: {error}. AGENT_STACK_CACHE moves the cache."
            ) from error
    return prefix / "bin"


def in_parallel(*installs: Callable[[], Result]) -> list[Result]:
    """Runs installs at the same time, so that one downloads while another compiles."""
    with ThreadPoolExecutor(len(installs)) as pool:
        try:
            return list(pool.map(operator.call, installs))
        except KeyboardInterrupt:
            INTERRUPTED.set()
            pool.shutdown()
            INTERRUPTED.clear()
            raise


def _install(tool: Tool, prefix: Path) -> None:
    reasons = []
    for source in tool.sources:
        # An interrupted install resumes from Go's and conda's own caches, so start afresh here.
        shutil.rmtree(prefix, ignore_errors=True)
        prefix.mkdir()
        try:
            with long_step(f"{tool.name}: {source.action}", tool.name):
                source.install(prefix)
            return
        except Unavailable as reason:
            reasons.append(f"\n  {reason}")
    raise Unavailable(f"cannot install {tool.name}:{''.join(reasons)}")


@contextmanager
def locked(path: Path, activity: str) -> Iterator[None]:
    """Holds an exclusive file lock, which the system releases if this process dies."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with long_step(f"Waiting for another process that is {activity}"):
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def long_step(message: str, subject: str = "") -> Iterator[None]:
    """Announces a slow step on stderr, and reports at intervals that it is still running.

    Each later line begins with `subject`, which tells apart steps that run at the same time.
    """
    started = time.monotonic()
    finished = threading.Event()

    def report(state: str) -> None:
        progress(f"  {subject and f'{subject}: '}{state} {time.monotonic() - started:.0f} s")

    def heartbeat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            report("still going after")

    progress(message)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    report("done in")
