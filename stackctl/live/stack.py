"""A stack's rendered objects, together with the cluster that they are deployed to."""

import argparse
from dataclasses import dataclass
from functools import cached_property

from agent_stack.policies.kube import Manifest

from ..errors import BadInput
from ..project.rendering import Rendering, render
from ..project.stack_files import StackFile, find_stack
from ..terminal import printable, progress
from .applications import is_paperclip
from .cluster import Cluster
from .fixes import reads_settings
from .resolution import Resolution, resolve


def announce(stack_file: StackFile, context: str) -> None:
    """Says on stderr which stack and cluster a command is about to act on."""
    progress(printable(f"Stack: {stack_file.full_name}. Kube context: {context}."))


@dataclass(frozen=True)
class LiveStack:
    """What a command needs to act on a deployed stack."""

    rendering: Rendering
    cluster: Cluster

    @classmethod
    def open(cls, args: argparse.Namespace) -> "LiveStack":
        """Renders the stack that the arguments mean, and says which stack and cluster that is."""
        rendering = render(find_stack(args.stack, args.config))
        announce(rendering.stack_file, rendering.context)
        return cls.of(rendering)

    @classmethod
    def of(cls, rendering: Rendering) -> "LiveStack":
        return cls(rendering, Cluster(rendering.context))

    @property
    def name(self) -> str:
        return self.rendering.stack_file.name

    @cached_property
    def resolution(self) -> Resolution:
        """The rendering, completed with the names and values that only a deploy decides."""
        return resolve(self.rendering, self.cluster)

    def rendered(self, kind: str, *other_kinds: str) -> list[Manifest]:
        """Returns the stack's resolved objects of these kinds, in the order of the kinds."""
        objects = self.resolution.rendering.objects
        return [obj for each in (kind, *other_kinds) for obj in objects if obj["kind"] == each]

    def paperclips(self) -> list[Manifest]:
        """Returns the stack's Paperclip Deployments."""
        rendering = self.resolution.rendering
        return [it for it in self.rendered("Deployment") if is_paperclip(it, rendering)]

    def lacks(self, what: str, settings: str, code: str) -> BadInput:
        """Returns the error for a stack without `what`, which names the settings or code to add."""
        file = self.rendering.stack_file
        advice = f"{settings} to {file.shown}" if reads_settings(file) else f"{code} to the program"
        unread = (f"\n{name} was not read, as {why}." for name, why in self.resolution.unresolved)
        return BadInput(f"the stack {self.name} has no {what}: add {advice}{''.join(unread)}")
