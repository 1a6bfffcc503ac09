"""`stackctl reconcile`: makes a running shell install what its inventory lists."""

import argparse

from agent_stack.policies.kube import name_of

from ..actions.arguments import add_timeout_argument
from ..actions.inventory import INSTALL_SECONDS, ShellSidecar, reconcile, shells
from ..errors import Failure
from ..live import LiveStack
from ..live.applications import choose_applications, for_each_application
from ..project.arguments import add_stack_arguments


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Deploy a changed inventory first. Exit status: 1 if any tool is not in place."
    add_stack_arguments(parser)
    parser.add_argument("--app", metavar="NAME", help="an application (default: every shell)")
    add_timeout_argument(parser, f"{INSTALL_SECONDS} for the installs")


def run(args: argparse.Namespace) -> int:
    stack = LiveStack.open(args)
    if not (every := shells(stack)):
        raise stack.lacks("shell", "an application's shell settings", "a Shell")

    def install(shell: ShellSidecar) -> None:
        summary, problems = reconcile(stack.cluster, shell, args.timeout)
        print(f"{name_of(shell.deployment)}: {summary}", *problems, sep="\n  ", flush=True)
        if problems:
            raise Failure("not every tool is in place")

    for_each_application(choose_applications(every, args.app), install)
    return 0
