"""A stack as its program renders it, beside the cluster that it names."""

import argparse
from dataclasses import dataclass

from agent_stack.policies.kube.fields import Manifest

from ..project.rendering import Rendering, render
from ..project.stack_files import find_stack
from .cluster import Cluster


@dataclass(frozen=True)
class LiveStack:
    rendering: Rendering
    cluster: Cluster

    @classmethod
    def open(cls, args: argparse.Namespace) -> "LiveStack":
        """From `--stack` or `--config`."""
        return cls.of(render(find_stack(args.stack, args.config)))

    @classmethod
    def of(cls, rendering: Rendering) -> "LiveStack":
        return cls(rendering, Cluster(rendering.stack_file.context))

    @property
    def name(self) -> str:
        return self.rendering.stack_file.name

    def rendered(self, kind: str) -> list[Manifest]:
        return [obj for obj in self.rendering.objects if obj["kind"] == kind]
