"""`stackctl bootstrap-admin`: makes the invitation for Paperclip's first administrator."""

import argparse

from ..actions.invite import create_invite, paperclip_container
from ..live import LiveStack
from ..project.arguments import add_stack_arguments
from ..terminal import progress


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each run revokes the earlier invite. Exit status: 1 if there is an admin."
    add_stack_arguments(parser)


def run(args: argparse.Namespace) -> int:
    invite = create_invite(paperclip_container(LiveStack.open(args)))
    progress(f"Whoever accepts this becomes the admin. It expires at {invite.expires}.")
    progress("Any earlier invite is revoked.")
    print(invite.url)
    return 0
