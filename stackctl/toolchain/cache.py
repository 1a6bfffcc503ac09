"""The per-user cache: a tool is installed once, by one process, and used only when whole."""

import fcntl
import hashlib
import operator
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .sources import INTERRUPTED, Source, Unavailable

HEARTBEAT_SECONDS = 30
Result = TypeVar("Result")


@dataclass(frozen=True)
class Tool:
    name: str
    sources: tuple[Source, ...]
    """Tried in order."""


def cache_folder() -> Path:
    if chosen := os.environ.get("AGENT_STACK_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-stack"


def ensure(tool: Tool) -> Path:
    """The folder that holds the tool's programs, installed first if need be."""
    # Named after the recipe, so that clones at different versions share one cache in peace.
    recipe = hashlib.sha256(repr(tool.sources).encode()).hexdigest()[:10]
    prefix = cache_folder() / f"{tool.name}-{recipe}"
    # A marker, not a rename: conda packages have their final path written into them.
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


def side_by_side(*installs: Callable[[], Result]) -> list[Result]:
    """Run installs at the same time, so that one downloads while another compiles."""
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
        # What is worth resuming lies in Go's and conda's caches, not in a half-filled prefix.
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
    """Hold a lock that the system releases if this process dies."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with long_step(f"Waiting for another process that is {activity}"):
                fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def long_step(message: str, subject: str = "") -> Iterator[None]:
    """Announce a long step, and keep showing that it is alive.

    The subject begins each later line, which tells apart steps that run at the same time.
    """
    started = time.monotonic()
    finished = threading.Event()

    def report(state: str) -> None:
        _say(f"  {subject and f'{subject}: '}{state} {time.monotonic() - started:.0f} s")

    def heartbeat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            report("still going after")

    _say(message)
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    report("done in")


def _say(line: str) -> None:
    # One write, so that the lines of several threads do not run into each other.
    print(f"{line}\n", end="", file=sys.stderr, flush=True)
