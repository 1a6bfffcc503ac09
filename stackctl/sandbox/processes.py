"""Background processes, recorded so that a later command ends those and no others."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from ..toolchain.files import write_whole
from .folder import Sandbox


class Record(NamedTuple):
    name: str
    pid: int
    started: float

    def process(self) -> psutil.Process | None:
        """None once it has ended, even if another process has been given its id."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            same = abs(_start_time(process) - self.started) < 0.005
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def record_of(name: str, pid: int) -> Record:
    return Record(name, pid, _start_time(psutil.Process(pid)))


def _start_time(process: psutil.Process) -> float:
    # Linux counts from boot, so there the wall-clock value moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def recorded(sandbox: Sandbox) -> list[Record]:
    try:
        return [Record(*row) for row in json.loads(sandbox.process_table.read_bytes())]
    except FileNotFoundError:
        return []


def launch(sandbox: Sandbox, name: str, command: Sequence[str], env: Mapping[str, str]) -> None:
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
    write_whole(sandbox.process_table, json.dumps(table))


def end(records: Sequence[Record]) -> None:
    """Kill outright: the data is about to be discarded, and a graceful stop takes a minute.

    A container's first process ends the rest of it once its parent is gone, so that is awaited.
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
