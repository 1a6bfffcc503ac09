"""`stackctl rollback`: returns Paperclip to the image and the data from before an upgrade."""

import argparse

from ..maintenance.instance import Instance, add_instance_arguments
from ..maintenance.rollback import Rollback


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "If it is interrupted, run it again. See docs/upgrading.md."
    add_instance_arguments(parser)
    parser.add_argument(
        "point",
        nargs="?",
        metavar="ID",
        help="a restore point (default: the one that `stackctl up` saved before the last upgrade)",
    )
    parser.add_argument(
        "--no-save", action="store_true", help="do not save the present state first: it is lost"
    )


def run(args: argparse.Namespace) -> int:
    print(Rollback(Instance.open(args, "rollback"), save_first=not args.no_save).run(args.point))
    return 0
