"""Runs the `pulumi` on the PATH, with the user's own login, for one stack."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...errors import BadInput, Failure
from ..login import NO_PULUMI, require_backend
from ..stack_files import StackFile
from ..state import State
from . import passphrase

_CANCELLING = (signal.SIGINT, signal.SIGTERM)


class Stopped(Failure):
    """A failure that keeps the exit status that Pulumi gave."""

    def __init__(self, message: str, exit_status: int) -> None:
        super().__init__(message)
        self.exit_status = exit_status


class Cancelled(KeyboardInterrupt):
    """Pulumi was told to stop, and has."""

    def __init__(self, exit_status: int) -> None:
        self.exit_status = exit_status


@dataclass(frozen=True)
class Pulumi:
    """The Pulumi CLI, bound to one stack."""

    stack_file: StackFile
    stack: str
    """The stack's name in the backend, which may start with an organization."""
    variables: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    """Added to Pulumi's environment. A passphrase that the user has typed is kept here."""

    @property
    def config_file(self) -> tuple[str, ...]:
        """The arguments that tell Pulumi where the stack file is, if it needs telling."""
        file = self.stack_file
        return () if file.is_in_usual_place else ("--config-file", str(file.path.resolve()))

    def version(self) -> tuple[int, ...]:
        """Returns the version, such as `(3, 125, 0)`. A development build gives an empty one."""
        printed = self._call(["pulumi", "version"], stdout=subprocess.PIPE).stdout
        found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", printed)
        return tuple(map(int, found.groups())) if found else ()

    def export(self) -> State | None:
        """Returns the state, or None if the backend has no such stack."""
        done = self._run("stack", "export", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if done.returncode and "no stack named" not in done.stderr:
            raise Failure(f"`pulumi stack export` failed: {done.stderr.strip()}")
        return None if done.returncode else State(json.loads(done.stdout))

    def stream(self, *arguments: str, **options: Any) -> int:
        """Runs a command with its output on stderr, and returns the exit status."""
        self.unlock()
        return self._run(*arguments, stdout=sys.stderr, **options).returncode

    def quietly(self, *arguments: str, **options: Any) -> None:
        """Runs a command, and shows its output only if it fails. It asks for no passphrase."""
        done = self._run(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        if done.returncode:
            raise Failure(f"`pulumi {' '.join(arguments[:2])}` failed: {done.stdout.strip()}")

    def unlock(self) -> None:
        """Asks on a terminal for the stack's passphrase, if it has one that is not yet known."""
        if passphrase.is_given(os.environ | self.variables) or not sys.stdin.isatty():
            return
        if salt := passphrase.salt_of(self.stack_file.path):
            self.variables.update(passphrase.ask(self.stack, lambda it: self._opens(salt, it)))

    def _opens(self, salt: str, variables: dict[str, str]) -> bool:
        """Whether Pulumi accepts a passphrase. It encrypts a throwaway value, and decrypts none."""
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            print(json.dumps({"encryptionsalt": salt}), file=file, flush=True)
            done = self._run(
                *("config", "set", "--secret", "--config-file", file.name, "probe", "probe"),
                env=os.environ | variables,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        # Any other failure comes again in the real command, which reports it.
        return "incorrect passphrase" not in done.stderr

    def _run(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        require_backend(self.stack_file.project_settings)
        command = ["pulumi", *arguments, "--stack", self.stack, "--non-interactive"]
        return self._call(command, **options)

    def _call(
        self, command: list[str], input: str = "", **options: Any
    ) -> subprocess.CompletedProcess[str]:
        if self.stack_file.project_folder is None:
            raise BadInput(f"{self.stack_file.shown} is in no Pulumi project")
        options = {"stdin": subprocess.PIPE, **options}
        added = self.stack_file.engine_variables | self.variables
        options["env"] = {**options.get("env", os.environ), **added}
        try:
            process = subprocess.Popen(
                command,
                cwd=self.stack_file.project_folder,
                text=True,
                # Otherwise it gets each Ctrl-C twice, and a second one makes it stop at once.
                start_new_session=True,
                **options,
            )
        except FileNotFoundError:
            raise BadInput(NO_PULUMI) from None
        with _signals_passed_to(process) as received:
            stdout, stderr = process.communicate(input)
        status = process.returncode if process.returncode >= 0 else 128 - process.returncode
        if received:
            raise Cancelled(status or 128 + received[0])
        return subprocess.CompletedProcess(command, status, stdout, stderr)


@contextmanager
def _signals_passed_to(process: subprocess.Popen[str]) -> Iterator[list[int]]:
    """Forwards SIGINT and SIGTERM, so that Pulumi can save its state and free its lock."""
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        process.send_signal(number)

    former = {number: signal.signal(number, pass_on) for number in _CANCELLING}
    try:
        yield received
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)
