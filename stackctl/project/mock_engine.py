"""Stands in for the Pulumi engine, and records what a program registers.

This is the only module of stackctl that uses the Pulumi SDK's private API: the runtime's settings,
the mock monitor and the protocol buffers. Whatever a provider would supply is answered as unknown.
"""

import asyncio
import contextlib
import contextvars
import copy
import logging
import sys
from collections.abc import Callable
from typing import Any

import pulumi
from google.protobuf import empty_pb2, struct_pb2
from pulumi.runtime import Settings, configure, run_in_stack, set_all_config
from pulumi.runtime.mocks import MockEngine, MockMonitor
from pulumi.runtime.proto import provider_pb2, resource_pb2

from .resources import PulumiResource
from .urns import STACK_TYPE, Urn, provider_urn
from .values import ASSIGNED_ON_CREATE, UNKNOWN_TO_PULUMI, without_secret_marks

_HELM_RELEASE = "kubernetes:helm.sh/v3:Release"
# The fields that the API server fills in. Reading one must not give None.
_SET_IN_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp")
_SET_IN_SPEC = {
    "Service": ("clusterIP", "clusterIPs"),
    "PersistentVolumeClaim": ("volumeName", "storageClassName"),
}


class RecordingMonitor(MockMonitor):
    """A resource monitor for one run of one program. The SDK calls its capitalised methods."""

    def __init__(self, project: str, stack: str) -> None:
        super().__init__(mocks=None)  # type: ignore[arg-type]
        self._project, self._stack = project, stack
        self.registered: dict[str, PulumiResource] = {}
        self.outputs: dict[str, Any] = {}
        self.invoked: set[str] = set()
        """The provider functions that the program called."""
        self.unread: set[str] = set()
        """Names each part of the program whose objects only the real engine can produce."""

    def run(self, program: Callable[[], Any], config: dict[str, str], secrets: list[str]) -> None:
        """Calls `program` as a preview does. `secrets` lists the config's encrypted keys."""

        def run() -> None:
            set_all_config(config, secrets)
            settings = Settings(
                self._project, self._stack, dry_run=True, organization="organization"
            )
            settings.monitor, settings.engine = self, MockEngine(logging.getLogger("pulumi"))
            configure(settings)
            # A program's own prints must not end up inside a rendered manifest.
            with contextlib.redirect_stdout(sys.stderr), asyncio.Runner() as runner:
                # The first error is raised. Every resource that waited for it would log it again.
                runner.get_loop().set_exception_handler(lambda *_: None)
                runner.run(run_in_stack(program))

        # Pulumi's runtime state lives in context variables, so each run starts clean.
        contextvars.Context().run(run)

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """Includes the whole chain of parents, as the engine does. The SDK's mock keeps one."""
        return str(Urn.under(parent, self._stack, self._project, type_, name))

    def RegisterResource(self, request: Any) -> Any:
        urn = self.make_urn(request.parent, request.type, request.name)
        parent = self.registered.get(request.parent)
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
            provider_urn=provider_urn(request.provider or request.providers.get("kubernetes", "")),
            parent=request.parent,
            is_local_component=not (request.custom or request.remote),
        )
        kind = resource.components[-1]
        if self.registered.setdefault(urn, resource) is not resource:
            raise pulumi.RunError(f"two {kind} resources are named {request.name}")
        if request.remote or request.type == _HELM_RELEASE:
            self.unread.add(f"{kind} {request.name}")
        if request.transforms:
            self.unread.add(f"the transforms of {kind} {request.name}")
        outputs = _predicted_outputs(request.object, resource) if request.custom else None
        return resource_pb2.RegisterResourceResponse(urn=urn, object=outputs)

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if Urn.parse(request.urn).type == STACK_TYPE:
            self.outputs = _plain(request.outputs)
        return empty_pb2.Empty()

    def RegisterStackTransform(self, request: Any) -> Any:
        self.unread.add("the stack's transforms")
        return empty_pb2.Empty()

    def RegisterStackInvokeTransform(self, request: Any) -> Any:
        return empty_pb2.Empty()

    def ReadResource(self, request: Any) -> Any:
        urn = self.make_urn(request.parent, request.type, request.name)
        return resource_pb2.ReadResourceResponse(urn=urn)

    def ExistsResource(self, request: Any) -> Any:
        return resource_pb2.ExistsResourceResponse(unknown=True)

    def Invoke(self, request: Any) -> Any:
        self.invoked.add(request.tok)
        # A helm.v3 Chart or a yaml.ConfigFile gets its objects from such a function.
        if request.tok.startswith("kubernetes:"):
            self.unread.add(f"the objects from {request.tok}")
        return resource_pb2.ResourceInvokeResponse(unknown=True)

    def Call(self, request: Any) -> Any:
        response = provider_pb2.CallResponse()
        getattr(response, "return")["result"] = UNKNOWN_TO_PULUMI
        return response


def _predicted_outputs(inputs: Any, resource: PulumiResource) -> Any:
    """Returns the inputs as the outputs. The SDK takes any other top-level output as unknown."""
    if not resource.is_kubernetes_object:
        return inputs
    outputs = copy.deepcopy(inputs)
    metadata = {"name": UNKNOWN_TO_PULUMI} | dict.fromkeys(_SET_IN_METADATA, ASSIGNED_ON_CREATE)
    spec = dict.fromkeys(_SET_IN_SPEC.get(resource.inputs["kind"], ()), UNKNOWN_TO_PULUMI)
    for section, assigned in ("metadata", metadata), ("spec", spec):
        if section in outputs and isinstance(given := outputs[section], struct_pb2.Struct):
            given.update({key: value for key, value in assigned.items() if key not in given})
    return outputs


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
    inputs: dict[str, Any] = _plain(request.object)
    if request.type.startswith("kubernetes:") and "kind" in inputs:
        metadata = inputs.get("metadata") or {}
        if not isinstance(metadata, dict):
            metadata = dict.fromkeys(("name", "namespace"), UNKNOWN_TO_PULUMI)
        if not metadata.keys() & {"name", "generateName"}:
            # Pulumi names such an object by adding a random suffix, as `generateName` does.
            metadata["generateName"] = f"{request.name}-"
        inputs["metadata"] = metadata
    if request.type == "kubernetes:core/v1:Secret":
        # A Secret's values are never shown anyway, and the mark would pass for one of its keys.
        for key in inputs.keys() & {"data", "stringData"}:
            inputs[key] = without_secret_marks(inputs[key])
    return inputs


def _plain(value: Any) -> Any:
    """Converts a protocol buffer's value to JSON data, with sorted keys and whole numbers."""
    if isinstance(value, struct_pb2.Struct):
        return {key: _plain(value[key]) for key in sorted(value.fields)}
    if isinstance(value, struct_pb2.ListValue):
        return list(map(_plain, value.items()))
    return int(value) if isinstance(value, float) and value.is_integer() else value
