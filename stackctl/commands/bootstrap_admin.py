"""`stackctl bootstrap-admin`: lets in Paperclip's first admin, and later accounts too."""

import argparse

from ..actions import accounts
from ..actions.container import ReadyContainer
from ..actions.invite import create_invite
from ..actions.login import Login, checked_email, read_login
from ..actions.paperclip import paperclip_container
from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.sign_up import PROBE, read_probe
from ..project.arguments import add_stack_arguments
from ..terminal import printable, progress

_PROBE_SECONDS = 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With sign-up closed, or with --email, it makes the admin's account. A terminal is asked"
        " for the password, and otherwise one is generated and printed. With sign-up open, it"
        " prints an invite and revokes the earlier one. Exit status: 1 if there is an admin."
    )
    add_stack_arguments(parser)
    parser.add_argument("--app", metavar="NAME", help="which Paperclip, if the stack has several")
    parser.add_argument("--email", metavar="ADDRESS", help="the address to sign in with")
    parser.add_argument(
        "--password-stdin", action="store_true", help="read the password from standard input"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--teammate", action="store_true", help="make an account with no rights, to be invited"
    )
    instead.add_argument(
        "--reset-password",
        action="store_true",
        help="give an account a new password, and end its sessions and API keys",
    )


def run(args: argparse.Namespace) -> int:
    if args.email is not None:
        checked_email(args.email)
    elif args.teammate or args.reset_password:
        raise BadInput("say whose account it is, with --email")
    stack = LiveStack.open(args)
    paperclip = paperclip_container(stack, args.app)
    if args.teammate or args.reset_password:
        _change_account(paperclip, args)
        return 0
    status = read_probe(paperclip.run(*PROBE, seconds=_PROBE_SECONDS))
    # An invite harms nothing, so it is also the choice when the server's answer is not understood.
    if (not status or status.is_open) and not (args.email or args.password_stdin):
        _invite(paperclip)
        if not status:
            progress("Paperclip did not say whether sign-up is open. If it is closed, use --email.")
    elif status and status.has_admin:
        raise Failure(accounts.HAS_ADMIN)
    else:
        _make_admin(paperclip, args)
    return 0


def _invite(paperclip: ReadyContainer) -> None:
    invite = create_invite(paperclip)
    progress(f"Whoever accepts this becomes the admin. It expires at {invite.expires}.")
    progress("Any earlier invite is revoked.")
    print(invite.url)


def _make_admin(paperclip: ReadyContainer, args: argparse.Namespace) -> None:
    login = read_login(args.email, password_on_stdin=args.password_stdin)
    progress(f"Making an account for {login.email}, inside Paperclip's pod.")
    # The password is shown before the claim, so an interruption cannot leave an admin whose
    # password nobody knows. Until the claim, another run simply starts over.
    _show(login, accounts.prepare_admin(paperclip, login))
    accounts.claim_instance(paperclip, login)
    progress(f"{login.email} is now the admin.")


def _change_account(paperclip: ReadyContainer, args: argparse.Namespace) -> None:
    login = read_login(args.email, password_on_stdin=args.password_stdin)
    if args.teammate:
        _show(login, accounts.add_account(paperclip, login))
        progress("The account has no rights yet. Send its owner an invite from Paperclip's web UI.")
    else:
        _show(login, accounts.reset_password(paperclip, login))
        progress("The password is changed. The account's sessions and API keys have ended.")


def _show(login: Login, url: str) -> None:
    lines = [f"URL: {printable(url)}", f"Email: {login.email}"]
    if login.is_generated:
        progress("Keep this password, as it is not shown again.")
        lines.append(f"Password: {login.password}")
    print(*lines, sep="\n", flush=True)
