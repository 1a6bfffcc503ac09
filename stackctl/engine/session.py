"""What `stackctl preview` and `stackctl up` have in common."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from policies.config import Config

from ..changes import FORMATS, Report, accepted_in, read_token
from ..changes.arguments import add_report_arguments
from ..changes.history import find_commit
from ..changes.versions import version_of
from ..checking import add_policy_argument, load_policy
from ..live import LiveStack
from ..pack import pack_variables
from ..stacks import add_stack_arguments
from .arguments import checked
from .deployment import Deployment, open_deployment
from .process import Cancelled, Pulumi, Stopped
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
    stack: LiveStack
    deployment: Deployment
    config: Config
    accepted: set[str]
    format: str

    def review(self) -> tuple[Report, int]:
        """Previews, and prints the report. The exit status is 0 if nothing is in the way."""
        preview = self.deployment.preview()
        wanted = version_of(self.stack.rendering)
        report = review_preview(preview, wanted, self.config, self.accepted)
        sys.stdout.write(FORMATS[self.format](report))
        sys.stdout.flush()
        return report, 1 if report.unaccepted else preview.exit_status


@contextmanager
def open_session(args: argparse.Namespace) -> Iterator[Session]:
    arguments, config = checked(args.pulumi), load_policy(args).for_pulumi()
    accepted = set(map(read_token, args.accept))
    if args.base is not None:
        accepted |= accepted_in(find_commit(args.base, Path.cwd()).later_messages())
    stack = LiveStack.open(args)
    # With no cluster, the provider only warns, and Pulumi previews what the state remembers.
    stack.cluster.read("version")
    pulumi = Pulumi(stack.rendering.stack_file, args.stack or stack.name)
    try:
        with open_deployment(pulumi, arguments, pack_variables(args.policy_config)) as deployment:
            yield Session(stack, deployment, config, accepted, args.format)
    except Cancelled as cancelled:
        raise Stopped("cancelled", cancelled.exit_status) from None
