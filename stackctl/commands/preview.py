"""`stackctl preview`: says what a deploy would do to the cluster as it is now."""

import argparse

from ..deploy.session import add_session_arguments, open_session
from ..errors import Failure


def configure(parser: argparse.ArgumentParser) -> None:
    add_session_arguments(parser)
    parser.add_argument(
        "--expect-no-changes", action="store_true", help="exit 1 on drift or a pending change"
    )


def run(args: argparse.Namespace) -> int:
    with open_session(args) as session:
        report, status = session.review()
    if args.expect_no_changes and report.changes:
        raise Failure("no changes were expected")
    return status
