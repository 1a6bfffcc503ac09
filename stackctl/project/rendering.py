"""Renders a stack: runs its real Pulumi program with no engine, and keeps what it registers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName, name_of, namespace_of

from ..errors import BadInput
from .kube_context import cluster_key, kube_context
from .mock_engine import RecordingMonitor
from .program import describe_failure, find_program, inside_program_folder, run_program
from .resources import PulumiResource, with_provider_settings
from .stack_files import StackFile
from .values import mark_unknowns


@dataclass(frozen=True)
class Rendering:
    """What a stack's program declares.

    In an object, a value that is secret or that only a deploy can give is `UNKNOWN`. An object
    that Pulumi names has a `generateName` in place of a name.
    """

    stack_file: StackFile
    resources: list[PulumiResource]
    outputs: dict[str, Any]
    unread: Sequence[str] = ()
    """Names each part of the program whose objects are missing here, such as a Helm chart."""

    @property
    def objects(self) -> list[Manifest]:
        return [each.manifest for each in self.resources if each.is_kubernetes_object]

    @cached_property
    def context(self) -> str:
        """The kube context that the stack deploys to. Raises `BadInput` unless there is one."""
        return kube_context(self.stack_file, self.resources)

    def resource_of(self, obj: Manifest) -> PulumiResource:
        """Returns the resource of one of `objects`, which must not be a copy."""
        return next(each for each in self.resources if each.manifest is obj)

    def cluster_of(self, resource: PulumiResource) -> str:
        """Returns a key that is the same for the resources whose providers name one cluster."""
        if resource.provider_urn:
            return cluster_key(resource.provider)
        return cluster_key(self.stack_file.config_of("kubernetes"))

    def place_of(self, resource: PulumiResource) -> tuple[str, int]:
        """Returns the file and line of the object's patch, else of its entry or its section."""
        obj = resource.manifest
        target, patches = f"{obj['kind']}/{name_of(obj)}", self.stack_file.settings.get("patches")
        if isinstance(patches, dict) and target in patches:
            return self.stack_file.place_of(["patches", target])
        match self.stack_file.settings:
            case {"objects": list(listed)} if resource.section == "objects":
                names = [ObjectName.of(each) for each in listed]
                if (name := ObjectName.of(obj)) in names:
                    return self.stack_file.place_of(["objects", names.index(name)])
        return self.stack_file.place_of([resource.section])


def render(stack_file: StackFile) -> Rendering:
    """Runs the stack's program. Bad settings, or a program that fails, raise `BadInput`."""
    program = find_program(stack_file)
    config, encrypted = stack_file.engine_config()
    # The program checks how values are spelt in the stack file, which --config may put anywhere.
    config["stackctl:stackFile"] = str(stack_file.path.absolute())
    monitor = RecordingMonitor(stack_file.project, stack_file.name)
    try:
        with inside_program_folder(program):
            monitor.run(lambda: run_program(program), config, encrypted)
    except (Exception, SystemExit) as error:
        raise BadInput(describe_failure(error, stack_file, monitor.invoked)) from error
    resources = [
        replace(it, secrets=mark_unknowns(it.manifest)) if it.is_kubernetes_object else it
        for it in resources_of(monitor)
    ]
    return Rendering(stack_file, resources, monitor.outputs, sorted(monitor.unread))


def resources_of(monitor: RecordingMonitor) -> list[PulumiResource]:
    """Returns what a program has registered, in an order that is the same on every run."""
    return with_provider_settings(sorted(monitor.registered.values(), key=_stable_order))


def _stable_order(resource: PulumiResource) -> tuple[Any, ...]:
    """Puts cluster-wide objects first, so that the output can be applied as it is."""
    kind = resource.manifest["kind"] if resource.is_kubernetes_object else ""
    return str(namespace_of(resource.manifest)), kind, resource.name, resource.urn
