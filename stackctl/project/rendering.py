"""Runs the real Pulumi program with no engine, and keeps what it registers."""

import asyncio
import contextlib
import contextvars
import logging
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pulumi
from google.protobuf import empty_pb2
from pulumi.runtime import Settings, configure, run_in_stack, set_all_config
from pulumi.runtime.mocks import MockEngine, MockMonitor
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.rpc import is_rpc_secret

from agent_stack.policies.kube.fields import Manifest

from ..errors import BadInput
from .resources import PulumiResource, with_provider_settings
from .stack_files import StackFile
from .urns import STACK_TYPE, Urn, provider_urn

_SECTIONS = {"IpPool": "ipPool", "SecretStore": "secretStore"}


@dataclass(frozen=True)
class Rendering:
    stack_file: StackFile
    resources: list[PulumiResource]
    outputs: dict[str, Any]

    @property
    def objects(self) -> list[Manifest]:
        return [each.inputs for each in self.resources if each.is_kubernetes_object]

    def resource_of(self, obj: Manifest) -> PulumiResource:
        return next(each for each in self.resources if each.inputs is obj)

    def line_of(self, obj: Manifest) -> int:
        """The line of the object's patch, else of the section that it comes from."""
        target = f"{obj['kind']}/{obj['metadata'].get('name')}"
        if target in (self.stack_file.settings.get("patches") or ()):
            return self.stack_file.line_of(["patches", target])
        component = self.resource_of(obj).components[0]
        return self.stack_file.line_of([_SECTIONS.get(component, component.lower())])


def render(stack_file: StackFile) -> Rendering:
    """Bad settings raise `BadInput`, with the line of each."""
    config, encrypted = stack_file.engine_config()
    # The program checks how values are spelt in the file, and this one may be anywhere.
    config["stackctl:stackFile"] = str(stack_file.path.absolute())
    try:
        resources, outputs = run_offline(
            lambda: _run_program(stack_file.project_folder),
            project=stack_file.project,
            stack=stack_file.name,
            config=config,
            encrypted=encrypted,
        )
    except pulumi.RunError as error:
        raise BadInput(describe_settings_error(error, stack_file)) from None
    return Rendering(stack_file, resources, outputs)


def describe_settings_error(error: Exception, stack_file: StackFile) -> str:
    # By attribute, since the program may have vendored the components under another name.
    problems = getattr(error, "problems", None)
    if not problems:
        return f"{stack_file.shown}: {error}"
    ordered = sorted(problems, key=lambda it: (stack_file.line_of(it.path), str(it)))
    lines = [f"{stack_file.place_of(problem.path)}: {problem}" for problem in ordered]
    return "\n  ".join(["invalid settings:", *lines])


def run_offline(
    program: Any,
    *,
    project: str = "agent-stack",
    stack: str = "offline",
    config: dict[str, str] | None = None,
    encrypted: list[str] | None = None,
) -> tuple[list[PulumiResource], dict[str, Any]]:
    """Calls `program()` as Pulumi would. Returns its resources in stable order, and its outputs."""
    monitor = _Recorder()

    def run() -> None:
        set_all_config(config or {}, encrypted or [])
        settings = Settings(project=project, stack=stack, dry_run=True)
        settings.monitor, settings.engine = monitor, MockEngine(logging.getLogger("pulumi"))
        configure(settings)
        # A program's own prints must not end up inside a rendered manifest.
        with contextlib.redirect_stdout(sys.stderr), asyncio.Runner() as runner:
            runner.get_loop().set_exception_handler(_unless_already_raised)
            runner.run(run_in_stack(program))

    # Pulumi's runtime state lives in context variables, so each run starts clean.
    contextvars.Context().run(run)
    return with_provider_settings(
        sorted(monitor.recorded, key=_stable_order)
    ), monitor.stack_outputs


def _unless_already_raised(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Each resource that waited for a failed one holds its error, and would log it when freed."""
    if not isinstance(context.get("exception"), pulumi.RunError):
        loop.default_exception_handler(context)


def _run_program(folder: Path | None) -> None:
    if folder is None:
        from agent_stack.components import deploy, read_settings

        for name, value in deploy(read_settings()).items():
            pulumi.export(name, value)
        return
    if not (folder / "__main__.py").is_file():
        raise BadInput(f"{folder} has a Pulumi.yaml, but no __main__.py to run")
    with contextlib.chdir(folder):
        runpy.run_path(str(Path.cwd()), run_name="__main__")


def _stable_order(resource: PulumiResource) -> tuple[Any, ...]:
    """Cluster-wide objects come first, so that the output can be applied as it is."""
    metadata = resource.inputs.get("metadata") if resource.is_kubernetes_object else None
    return (
        str((metadata or {}).get("namespace", "")),
        resource.inputs.get("kind", ""),
        resource.name,
        resource.urn,
    )


class _Recorder(MockMonitor):
    def __init__(self) -> None:
        super().__init__(mocks=None)  # type: ignore[arg-type]
        self.recorded: list[PulumiResource] = []
        self.stack_outputs: dict[str, Any] = {}
        self._by_urn: dict[str, PulumiResource] = {}

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """With the whole chain of parents, as the engine builds it. The SDK's mock keeps one."""
        return str(Urn.under(parent, pulumi.get_stack(), pulumi.get_project(), type_, name))

    def RegisterResource(self, request: Any) -> Any:
        urn = self.make_urn(request.parent, request.type, request.name)
        parent = self._by_urn.get(request.parent)
        inherits_protection = bool(parent and parent.protect and not request.HasField("protect"))
        resource = PulumiResource.of(
            urn,
            _inputs(request),
            protect=request.protect or inherits_protection,
            retain_on_delete=request.retainOnDelete,
            ignore_changes=tuple(request.ignoreChanges),
            dependencies=tuple(sorted(request.dependencies)),
            aliases=_aliases(request, Urn.parse(urn), parent),
            replace_on_changes=tuple(request.replaceOnChanges),
            provider_urn=provider_urn(request.provider),
            parent=request.parent,
        )
        if self._by_urn.setdefault(urn, resource) is not resource:
            kind = request.type.rpartition(":")[2]
            raise pulumi.RunError(f"two {kind} resources are named {request.name}")
        self.recorded.append(resource)
        return resource_pb2.RegisterResourceResponse(
            urn=urn, id=request.name, object=request.object
        )

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if Urn.parse(request.urn).type == STACK_TYPE:
            self.stack_outputs = _plain_mapping(request.outputs)
        return empty_pb2.Empty()


def _aliases(request: Any, urn: Urn, parent: PulumiResource | None) -> tuple[str, ...]:
    """Returns the aliases that a registration names, and those it inherits from its parent."""
    own = [
        Urn.parse(alias.urn)
        if alias.urn
        else Urn.under(
            "" if alias.spec.noParent else alias.spec.parentUrn or request.parent,
            alias.spec.stack or urn.stack,
            alias.spec.project or urn.project,
            alias.spec.type or urn.type,
            alias.spec.name or urn.name,
        )
        for alias in request.aliases
    ]
    inherited = [
        each.inherited_alias(Urn.parse(request.parent), Urn.parse(parent_alias))
        for parent_alias in (parent.aliases if parent else ())
        for each in (urn, *own)
    ]
    return tuple(dict.fromkeys(map(str, own + inherited)))


def _inputs(request: Any) -> dict[str, Any]:
    inputs = _plain_mapping(request.object)
    if request.type == "kubernetes:core/v1:Secret":
        # Its kind keeps these out of every output, and the mark would pass for a key.
        inputs |= {key: _unmarked(inputs[key]) for key in inputs.keys() & {"data", "stringData"}}
    return inputs


def _unmarked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if is_rpc_secret(value):
        return _unmarked(value["value"])
    return {key: _unmarked(item) for key, item in value.items()}


def _plain_mapping(struct: Any) -> dict[str, Any]:
    return {key: _plain(struct.fields[key]) for key in sorted(struct.fields)}


def _plain(value: Any) -> Any:
    match value.WhichOneof("kind"):
        case "string_value":
            return value.string_value
        case "struct_value":
            return _plain_mapping(value.struct_value)
        case "list_value":
            return [_plain(item) for item in value.list_value.values]
        case "number_value":
            number = value.number_value
            return int(number) if number.is_integer() else number
        case "bool_value":
            return value.bool_value
        case _:
            return None
