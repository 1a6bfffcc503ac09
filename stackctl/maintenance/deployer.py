"""Runs Pulumi for a maintenance command, which has Paperclip stopped at the time."""

import json
import re
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from agent_stack.policies.config import Config
from agent_stack.policies.kube import Manifest, ObjectName, describe, name_of

from ..backend.reclaim import awaiting_refresh, provider_of, reclaim
from ..changes import FORMATS, Report
from ..deploy.inspection import Inspection
from ..deploy.session import Session
from ..doctor.failed_deploy import explain_failure
from ..errors import Failure
from ..live import LiveStack
from ..live.cluster import wait_for
from ..live.ownership import finish_handovers
from ..project.engine.planned_update import open_planned_update
from ..project.engine.process import Pulumi, Stopped
from ..project.pack import pack_variables
from ..project.rendering import render
from ..project.stack_edits import Edits, render_edited, write_edits
from ..project.state import State
from ..terminal import progress

# A refresh would take the stopped Deployment for drift, and the deploy would then conflict on it.
_NO_REFRESH = ["--refresh=false"]
_LOCK = re.compile(r"created by \S*@(\S+) \(pid (\d+)\)")
_DEPLOY_SECONDS = 3600


class Deployer:
    """Edits the stack file, and deploys it with the policies and the review of `stackctl up`."""

    def __init__(
        self, stack: LiveStack, command: str, config: Config, config_file: Path | None
    ) -> None:
        self._command = command
        self._stack, self._config, self._config_file = stack, config, config_file
        self.file = stack.rendering.stack_file
        self.pulumi = Pulumi(self.file, self.file.full_name)

    def require_all_deployed(self) -> None:
        """Fails unless a deploy would change nothing, so that the command deploys only its edit."""
        progress("Checking that the stack file is deployed")
        with self._reviewed(()) as (_, report):
            if report.changes:
                progress(FORMATS["text"](report))
                raise Failure(
                    "the stack has changes that are not deployed, so nothing was changed:"
                    " run `stackctl up` first, or undo them"
                )

    def require_deployable(self, allowed: Collection[Manifest]) -> None:
        """Fails if a deploy would be blocked by a change to any object but these."""
        progress("Checking that the stack can be deployed")
        with self._reviewed(allowed):
            pass

    def as_edited(self, edits: Edits, kind: str, name: str) -> Manifest:
        """Returns one object as the stack would declare it after the edits, and changes nothing."""
        objects = render_edited(self.file, edits).objects
        return next(it for it in objects if (it["kind"], name_of(it)) == (kind, name))

    def edit(self, edits: Edits) -> None:
        """Writes the edits into the stack file, which later deploys then use."""
        progress(f"Editing {self.file.shown}")
        self.file = write_edits(self.file, edits)
        self._stack = LiveStack(render(self.file), self._stack.cluster)

    def deploy(self, allowed: Collection[Manifest] = ()) -> None:
        """Deploys, unless a change to any object but the allowed ones blocks."""
        progress("Deploying")
        with self._reviewed(allowed) as (session, _):
            if status := session.engine.update():
                explain_failure(self._stack)
                raise Stopped("the deploy did not finish, for the reason above", status)
        finish_handovers(self.pulumi, self._stack)

    def delete(self, obj: Manifest) -> None:
        """Deletes an object that cannot change in place, so that the next deploy creates it."""
        cluster = self._stack.cluster
        cluster.delete(obj)
        wait_for(lambda: not cluster.live(obj), f"{describe(obj)} to be deleted", 600)
        if urn := self._urn_in_state(obj):
            self._refresh(urn)

    def unprotect(self, obj: Manifest) -> None:
        """Lets a deploy delete the object, if it is in the state."""
        if urn := self._urn_in_state(obj):
            self.pulumi.quietly("state", "unprotect", "--yes", urn)

    def recover(self) -> None:
        """Waits for the deploy of an interrupted run to end, or repairs the state if it died."""
        provider = provider_of(self._state()).urn or ""
        try:
            self._refresh(provider)  # It changes nothing, and needs the lock.
        except Failure as failure:
            holder = _LOCK.search(str(failure))
            if not holder or holder[1] != socket.gethostname():
                raise Failure(
                    f"{failure}\nFor a stack that is locked, see docs/recovery.md."
                ) from None
            progress(f"Waiting for Pulumi (process {holder[2]}) to end")
            wait_for(lambda: not _is_pulumi(int(holder[2])), "Pulumi to end", _DEPLOY_SECONDS)
            self.pulumi.quietly("cancel", "--yes")
        if (state := self._state()).pending:
            progress("Recording what the interrupted deploy made")
            reclaim(state, self._stack.resolution.rendering.resources, self._stack.cluster.live)
            self.pulumi.quietly("stack", "import", input=json.dumps(state.exported))
        if urns := awaiting_refresh(state):
            self._refresh(*urns)

    @contextmanager
    def _reviewed(self, allowed: Collection[Manifest]) -> Iterator[tuple[Session, Report]]:
        variables = pack_variables(self._config_file)
        with open_planned_update(self.pulumi, _NO_REFRESH, variables) as engine:
            session = Session(self._stack, engine, self._config, set(), "text")
            inspection = Inspection(self._stack, self._command)
            report, _ = session.assess(inspection, read_only=False)
            names = set(map(ObjectName.of, allowed))
            blockers = [it for it in report.blockers if it.subject not in names]
            if blockers or report.failures:
                # No token would be accepted here, so none is offered.
                progress(FORMATS["text"](replace(report, blockers=[])).partition("\n\n")[2])
                raise Failure(
                    "the stack cannot be deployed, for the reasons above: undo the edits that"
                    f" cause them in {self.file.shown}, and run this again"
                )
            yield session, report

    def _refresh(self, *urns: str) -> None:
        targets = (f"--target={urn}" for urn in urns)
        self.pulumi.quietly(
            "refresh", "--yes", "--skip-preview", *targets, *self.pulumi.config_file
        )

    def _urn_in_state(self, obj: Manifest) -> str | None:
        recorded = self._state().objects.get(ObjectName.of(obj))
        return recorded.urn if recorded else None

    def _state(self) -> State:
        self.pulumi.unlock()
        if not (state := self.pulumi.export()):
            raise Failure(f"the backend has no stack {self.pulumi.stack}: see `pulumi whoami -v`")
        return state


def _is_pulumi(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and "pulumi" in process.name()
    except psutil.NoSuchProcess:
        return False
