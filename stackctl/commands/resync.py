"""`stackctl resync NAME`: makes External Secrets read a secret from the store again."""

import argparse

from ..actions.arguments import add_timeout_argument
from ..actions.resync import SYNC_SECONDS, resync, secrets_named
from ..live import LiveStack
from ..project.arguments import add_stack_arguments


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A restart ends running agents, so a pod with the present value is left alone."
    parser.add_argument("name", metavar="NAME", help="an ExternalSecret, or a hand-kept Secret")
    add_stack_arguments(parser)
    parser.add_argument(
        "--force", action="store_true", help="restart its consumers even if they have the value"
    )
    add_timeout_argument(parser, f"{SYNC_SECONDS} for the sync, and a rollout's own deadline")


def run(args: argparse.Namespace) -> int:
    stack = LiveStack.open(args)
    for secret in secrets_named(stack, args.name):
        for outcome in resync(stack, secret, always_restart=args.force, seconds=args.timeout):
            print(outcome, flush=True)
    return 0
