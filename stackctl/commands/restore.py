"""`stackctl restore`: puts an application's data back as it was at a restore point."""

import argparse
from functools import partial

from ..backups.application import add_application_arguments, add_point_arguments, chosen_backups
from ..backups.restore import Restore
from ..terminal import confirm_plan, require_terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "If it is interrupted, run it again: it goes on from where it was."
    add_application_arguments(parser)
    add_point_arguments(parser)
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    parser.add_argument(
        "--no-save", action="store_true", help="do not save the present state first: it is lost"
    )


def run(args: argparse.Namespace) -> int:
    (application,) = chosen_backups(args, only_one=True).values()
    if not args.yes:
        require_terminal()
    confirm = partial(confirm_plan, stack=application.stack.name, yes=args.yes)
    print(Restore(application, save_first=not args.no_save).run(args.point, args.source, confirm))
    return 0
