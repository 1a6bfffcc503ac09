"""`stackctl database rotate-password|upgrade`: changes what PostgreSQL reads only once."""

import argparse

from ..maintenance.database_upgrade import ABORT, DatabaseUpgrade
from ..maintenance.instance import Instance, add_instance_arguments
from ..maintenance.password_rotation import PasswordRotation
from . import add_action

_EPILOG = "If it is interrupted, run it again. See docs/database.md."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    summaries = {
        "rotate-password": "give Paperclip's role a new password",
        "upgrade": "move to a new major version, or from Bitnami's image, on a new claim",
    }
    rotate, upgrade = (add_action(actions, *it, epilog=_EPILOG) for it in summaries.items())
    for action in (rotate, upgrade):
        add_instance_arguments(action)
    which = upgrade.add_mutually_exclusive_group()
    which.add_argument("--image", help="the new image (default: the default official image)")
    which.add_argument(ABORT, action="store_true", help="give up an unfinished upgrade")


def run(args: argparse.Namespace) -> int:
    instance = Instance.open(args, f"database {args.action}")
    if args.action == "rotate-password":
        print(PasswordRotation(instance).run())
    else:
        upgrade = DatabaseUpgrade(instance)
        print(upgrade.abort() if args.abort else upgrade.run(args.image))
    return 0
