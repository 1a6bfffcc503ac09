"""Background processes, recorded so that a later command ends those and no others."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from .folder import Sandbox, write_atomically


class ProcessRecord(NamedTuple):
    """A process's id and start time. The time tells it from a later process with the same id."""

    name: str
    pid: int
    started: float

    def process(self) -> psutil.Process | None:
        """Returns the process, or None if it has ended."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(_start_time(process) - self.started) < 0.005
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def record_of(name: str, pid: int) -> ProcessRecord:
    return ProcessRecord(name, pid, _start_time(psutil.Process(pid)))


def _start_time(process: psutil.Process) -> float:
    # Linux counts from boot, so there the wall-clock value moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def recorded(sandbox: Sandbox) -> list[ProcessRecord]:
    """Returns the records of the processes that the sandbox has launched."""
    try:
        return [ProcessRecord(*row) for row in json.loads(sandbox.process_table.read_bytes())]
    except FileNotFoundError:
        return []


def launch(sandbox: Sandbox, name: str, command: Sequence[str], env: Mapping[str, str]) -> None:
    """Starts a process in the background with its output in `logs/NAME.log`, and records it."""
    with (sandbox.logs / f"{name}.log").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=sandbox.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    table = [*recorded(sandbox), record_of(name, process.pid)]
    write_atomically(sandbox.process_table, json.dumps(table))


def end(records: Sequence[ProcessRecord]) -> None:
    """Kills the processes, and waits until they and their containers are gone.

    The data is about to be discarded, and a graceful stop takes a minute. A container ends itself
    once it sees that its parent is gone.
    """
    containers = []
    for record in records:
        if process := record.process():
            with suppress(psutil.NoSuchProcess):
                process.suspend()  # So that it starts nothing between the listing and its end.
                for child in process.children():
                    with suppress(psutil.NoSuchProcess):
                        containers.append(record_of(record.name, child.pid))
                process.kill()
    while any(record.process() for record in (*records, *containers)):
        time.sleep(0.02)
