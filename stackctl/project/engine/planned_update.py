"""Runs a preview with the pack attached, and then an update that is held to the preview's plan."""

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...errors import BadInput
from ..pack import runnable_pack
from ..state import State
from .arguments import for_preview, without_reserved
from .events import Transcript, read_events
from .process import Pulumi

# The provider takes anything but "true" for false. The SDK would copy "false" into the provider's
# settings, where it would show as a change.
_CLIENT_SIDE = {"PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY": "no"}


@dataclass(frozen=True)
class Preview:
    """The result of one `pulumi preview`."""

    exit_status: int
    transcript: Transcript
    state: State | None = None
    """The stack's state, if the preview failed and its events may not cover every resource."""


@dataclass(frozen=True)
class PlannedUpdate:
    """A preview and its update, which share their arguments, their pack and a plan file."""

    pulumi: Pulumi
    arguments: Sequence[str]
    variables: Mapping[str, str]
    pack: Path
    plan: IO[str]

    def preview(self, *, client_side: bool = False) -> Preview:
        """Previews and saves the plan. `client_side` dry runs ignore field managers."""
        variables = _CLIENT_SIDE if client_side else {}
        with _nameless_file() as log:
            files = (f"--event-log={_path(log)}", f"--save-plan={_path(self.plan)}")
            arguments = (*files, *for_preview(self.arguments))
            status = self._run("preview", *arguments, also_open=[log], **variables)
            log.seek(0)
            transcript = read_events(log)
        if status == 0 and transcript.has_summary:
            return Preview(0, transcript)
        return Preview(status or 1, transcript, self._state())

    def update(self) -> int:
        """Deploys, and returns the exit status. Pulumi refuses any step that the plan lacks."""
        self.plan.seek(0)
        return self._run(
            "up", "--yes", "--skip-preview", f"--plan={_path(self.plan)}", *self.arguments
        )

    def _run(
        self, command: str, *arguments: str, also_open: Sequence[IO[str]] = (), **variables: str
    ) -> int:
        # There is no --event-log without PULUMI_DEBUG_COMMANDS.
        variables |= {"PULUMI_DEBUG_COMMANDS": "true", **self.variables}
        return self.pulumi.stream(
            command,
            "--refresh",  # In a preview, this leaves the state as it is.
            f"--policy-pack={self.pack}",
            *self.pulumi.config_file,
            *arguments,
            env=without_reserved(os.environ) | variables,
            pass_fds=[file.fileno() for file in (self.plan, *also_open)],
        )

    def _state(self) -> State:
        if (state := self.pulumi.export()) is None:
            create = shlex.join(["pulumi", "stack", "init", self.pulumi.stack])
            raise BadInput(
                f"the backend has no stack {self.pulumi.stack}: check the backend with"
                f" `pulumi whoami -v`, or create the stack with `{create}`"
            )
        return state


@contextmanager
def open_planned_update(
    pulumi: Pulumi, arguments: Sequence[str], variables: Mapping[str, str]
) -> Iterator[PlannedUpdate]:
    with runnable_pack() as pack, _nameless_file() as plan:
        yield PlannedUpdate(pulumi, arguments, variables, pack, plan)


def _nameless_file() -> IO[str]:
    """Opens a file that is in no folder, so that even a killed process leaves nothing."""
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")


def _path(file: IO[str]) -> str:
    return f"/dev/fd/{file.fileno()}"
