"""`stackctl reconcile`."""

import argparse

from ..actions.arguments import add_timeout_argument
from ..actions.inventory import INSTALL_SECONDS, Shell, reconcile, shells
from ..errors import BadInput, Failure
from ..live import LiveStack
from ..project.stack_files import add_stack_arguments


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Deploy a changed inventory first. Exit status: 1 if any tool is not in place."
    add_stack_arguments(parser)
    parser.add_argument("--app", metavar="NAME", help="paperclip or ruflo (default: every shell)")
    add_timeout_argument(parser, f"{INSTALL_SECONDS} for the installs")


def run(args: argparse.Namespace) -> int:
    stack = LiveStack.open(args)
    if not (every := shells(stack)):
        raise BadInput(f"{stack.rendering.stack_file.shown} gives no application a shell")
    if not (chosen := [each for each in every if args.app in (None, each.application)]):
        raise BadInput(f"choose one with --app: {', '.join(each.application for each in every)}")
    # One shell's failure is no reason to leave the other out.
    failures = [failure for each in chosen if (failure := _report(stack, each, args.timeout))]
    if failures:
        raise Failure("\n".join(failures))
    return 0


def _report(stack: LiveStack, shell: Shell, seconds: int | None) -> str | None:
    """Gives what went wrong."""
    try:
        summary, problems = reconcile(stack.cluster, shell, seconds)
    except Failure as failure:
        return f"{shell.application}: {failure}"
    print(f"{shell.application}: {summary}", *problems, sep="\n  ", flush=True)
    return f"{shell.application}: not every tool is in place" if problems else None
