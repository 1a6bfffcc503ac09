"""A preview with the pack attached, and the update that is held to it."""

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
    exit_status: int
    transcript: Transcript
    state: State | None = None
    """Read only if the preview failed, when its events do not cover every resource."""


@dataclass(frozen=True)
class Deployment:
    pulumi: Pulumi
    arguments: Sequence[str]
    variables: Mapping[str, str]
    pack: Path
    plan: IO[str]

    def preview(self, *, client_side: bool = False) -> Preview:
        """With `client_side`, the dry runs are patches, to which field managers do not matter."""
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
        """Pulumi refuses any step that the preview's plan lacks."""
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
def open_deployment(
    pulumi: Pulumi, arguments: Sequence[str], variables: Mapping[str, str]
) -> Iterator[Deployment]:
    with runnable_pack() as pack, _nameless_file() as plan:
        yield Deployment(pulumi, arguments, variables, pack, plan)


def _nameless_file() -> IO[str]:
    """It is in no folder, so nothing is left behind even if this process is killed."""
    return tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")


def _path(file: IO[str]) -> str:
    return f"/dev/fd/{file.fileno()}"
