"""Holds the arguments and the preview that `stackctl preview` and `stackctl up` share."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from agent_stack.policies.config import Config

from ..changes import FORMATS, Report, accepted_in, read_token
from ..changes.arguments import add_report_arguments
from ..changes.versions import version_of
from ..live import LiveStack
from ..live.ownership import awaits_handover, finish_handovers
from ..project.arguments import add_stack_arguments
from ..project.checking import add_policy_argument, load_policy
from ..project.engine.arguments import checked
from ..project.engine.events import Transcript
from ..project.engine.planned_update import PlannedUpdate, open_planned_update
from ..project.engine.process import Cancelled, Pulumi, Stopped
from ..project.history import find_commit
from ..project.pack import pack_variables
from ..terminal import progress
from .inspection import Inspection
from .refusals import refusal
from .reviewing import review_preview


def add_session_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "See docs/deploying.md."
    add_stack_arguments(parser)
    add_report_arguments(parser)
    parser.add_argument(
        "--base", metavar="GITREF", help="take the tokens from the commit messages after this one"
    )
    add_policy_argument(parser)
    parser.add_argument("pulumi", nargs="*", metavar="-- FLAG", help="passed on to Pulumi")


@dataclass(frozen=True)
class Session:
    """One stack, opened for a preview and perhaps a deploy."""

    stack: LiveStack
    engine: PlannedUpdate
    config: Config
    accepted: set[str]
    format: str

    def review(self, *, read_only: bool = True) -> tuple[Report, int]:
        """Previews, and prints the report. The exit status is 0 if nothing is in the way.

        Only a review that is not read-only leaves a plan that can be deployed.
        """
        report, status = self.assess(Inspection(self.stack), read_only=read_only)
        sys.stdout.write(FORMATS[self.format](report))
        sys.stdout.flush()
        return report, status

    def assess(self, inspection: Inspection, *, read_only: bool) -> tuple[Report, int]:
        """Does what `review` does, and prints no report."""
        if not read_only:
            finish_handovers(self.engine.pulumi, self.stack)
        preview = self.engine.preview()
        if read_only and self._may_be_a_false_refusal(preview.transcript):
            progress("That dry run may have kept fields that the stack dropped. Trying another.")
            preview = self.engine.preview(client_side=True)
        wanted = version_of(self.stack.rendering)
        report = review_preview(preview, wanted, self.config, self.accepted, inspection.effects)
        return report, 1 if report.unaccepted else preview.exit_status or int(report.blocks)

    def _may_be_a_false_refusal(self, transcript: Transcript) -> bool:
        """Whether the dry run refused the update of an object that awaits its handover."""
        refused = {urn for urn, text in transcript.errors if refusal(text)}
        updates = (it for urn, it in transcript.registered.items() if urn in refused)
        objects = (it.old.manifest for it in updates if it.old and it.op == "update")
        return any(map(awaits_handover, map(self.stack.cluster.live, objects)))


@contextmanager
def open_session(args: argparse.Namespace) -> Iterator[Session]:
    """Renders the stack, checks that its cluster answers, and prepares the engine."""
    arguments, config = checked(args.pulumi), load_policy(args).for_pulumi()
    accepted = set(map(read_token, args.accept))
    if args.base is not None:
        accepted |= accepted_in(find_commit(args.base, Path.cwd()).later_messages())
    stack = LiveStack.open(args)
    # With no cluster, the provider only warns, and Pulumi previews what the state remembers.
    stack.cluster.read("version")
    file = stack.rendering.stack_file
    pulumi = Pulumi(file, file.full_name)
    try:
        with open_planned_update(pulumi, arguments, pack_variables(args.policy_config)) as engine:
            yield Session(stack, engine, config, accepted, args.format)
    except Cancelled as cancelled:
        raise Stopped("cancelled", cancelled.exit_status) from None
