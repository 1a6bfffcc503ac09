"""Times whole processes. Commands take turns, so a change in load affects them all alike."""

import os
import statistics
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from stackctl.errors import Failure

_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_MAXRSS_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Command(NamedTuple):
    """A command to time, with the exit statuses and the output that count as success."""

    arguments: Sequence[str | Path]
    cwd: Path | None = None
    env: Mapping[str, str] = os.environ
    statuses: Collection[int] = (0,)
    prints: str = ""
    """Text that the output must contain, so that failing early cannot count as fast."""


class Timing(NamedTuple):
    """A command's wall-clock time and memory use."""

    seconds: float
    megabytes: float
    """Peak resident memory."""


def measure(*commands: Command, runs: int = 7) -> list[Timing]:
    """Returns each command's median time and highest peak memory, after one run to warm up."""
    rounds = [[time_once(command) for command in commands] for _ in range(runs + 1)]
    return [
        Timing(statistics.median(it.seconds for it in own), max(it.megabytes for it in own))
        for own in zip(*rounds[1:], strict=True)
    ]


def time_once(command: Command) -> Timing:
    """Runs a command once and returns its timing. Raises `Failure` if it did not succeed."""
    # Bytecode must be cached, as it is for an installed program.
    env = {name: value for name, value in command.env.items() if name != "PYTHONDONTWRITEBYTECODE"}
    arguments = list(map(str, command.arguments))
    done = subprocess.run(
        [sys.executable, "-I", "-S", _STOPWATCH, *arguments],
        cwd=command.cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode not in command.statuses or command.prints not in done.stderr:
        shown = " ".join(arguments)
        raise Failure(f"`{shown}` ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    seconds, peak = map(float, done.stdout.split())
    return Timing(seconds, peak / _MAXRSS_PER_MEGABYTE)
