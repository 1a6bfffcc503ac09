"""The Paperclip that a maintenance command works on, and the arguments that choose it."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..backups.application import (
    ApplicationBackups,
    add_application_arguments,
    backups_of,
    no_backups,
)
from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.applications import choose_applications, databases_of
from ..live.fixes import Fixes
from ..live.hold import COMMAND, Hold, refuse_if_held
from ..project.checking import add_policy_argument, load_policy
from ..terminal import confirm_plan, printable, progress, require_terminal
from .deployer import Deployer


def add_instance_arguments(parser: argparse.ArgumentParser) -> None:
    add_application_arguments(parser)
    add_policy_argument(parser)
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")


@dataclass(frozen=True)
class Instance:
    """One deployed Paperclip, opened for one command."""

    stack: LiveStack
    server: Manifest
    """Its Deployment, as the stack declares it."""
    command: str
    """The words after `stackctl` that the user runs to go on after an interruption."""
    deployer: Deployer
    yes: bool

    @classmethod
    def open(cls, args: argparse.Namespace, command: str) -> "Instance":
        if not args.yes:
            require_terminal()
        config, stack = load_policy(args).for_pulumi(), LiveStack.open(args)
        if not (every := {name_of(it): it for it in stack.paperclips()}):
            raise stack.lacks("Paperclip", "a paperclip section", "Paperclip(...)")
        (server,) = choose_applications(every, args.app, only_one=True).values()
        deployer = Deployer(stack, command, config, args.policy_config)
        return cls(stack, server, command, deployer, args.yes)

    @property
    def name(self) -> str:
        return name_of(self.server)

    @property
    def fixes(self) -> Fixes:
        return Fixes(self.stack.resolution.rendering)

    @property
    def is_in_stack_file(self) -> bool:
        """Whether its settings are in the stack file, and not in the code of a user's program."""
        return bool(self.fixes.section(self.server))

    def backups(self) -> ApplicationBackups:
        if backups := backups_of(self.stack).get(self.name):
            return backups
        raise no_backups(self.stack)

    def database(self) -> Manifest:
        """Returns its database's StatefulSet, as the stack declares it."""
        if found := databases_of(self.server, self.stack.resolution.rendering):
            return found[0]
        raise BadInput(
            f"the database of {self.name} is external, so do this with that database's own tools."
            " If its URL changes, `stackctl resync` or a deploy hands the new one to Paperclip"
        )

    def hold(self) -> Hold:
        """Returns the hold on its Deployment, which has notes if this command was interrupted."""
        hold = Hold(self.stack.cluster, self.name, namespace_of(self.server))
        refuse_if_held(hold.deployment, self.fixes, unless_by=self.command)
        return hold

    def stop(self, hold: Hold, **facts: object) -> None:
        """Stops Paperclip in this command's name, and adds the facts to the journal."""
        progress(f"Stopping {self.name}")
        hold.notes[COMMAND] = self.command
        hold.record(**facts)
        hold.wait_until_stopped()

    def confirm(self, *lines: str) -> None:
        """Prints the plan, and raises `Failure` unless the user agrees to it."""
        plan = "\n".join(printable(it) for line in lines for it in line.splitlines())
        confirm_plan(plan, self.stack.name, yes=self.yes)

    def receipt(self) -> str:
        """Returns the value of a setting that says that the command has run on this stack."""
        return f"{self.stack.name} at {datetime.now(UTC):%F %T} UTC"

    def command_line(self, *arguments: str) -> str:
        return self.fixes.stackctl(*self.command.split(), *arguments, "--app", self.name)

    @contextmanager
    def advising(self, hold: Hold, *, go_back: str | None = None) -> Iterator[None]:
        """If the steps inside fail with Paperclip still held, says how to go on."""
        try:
            yield
        except (Failure, KeyboardInterrupt):
            if hold.notes:
                progress(f"{self.name} stays stopped. To go on: {self.command_line()}")
            if hold.notes and go_back:
                progress(f"To go back: {self.command_line(go_back)}")
            raise
