"""What a preview's events say. The engine has blinded the values that it knows are secret."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_stack.policies.kube.fields import Manifest

from ...changes.steps import PROVIDER_TYPE, PULUMI_API, provider_manifest
from ..checking import mark_unknowns

FIELD_MANAGER = "__fieldManager"
"""The output in which the provider records an object's field manager."""

_COLOUR = re.compile(r"<\{%.*?%\}>")
_REMOVING = ("delete", "discard")
_REGISTERING = ("same", "create", "update", "replace", "import")


class Entry(NamedTuple):
    """A resource, as an event or the state describes it."""

    urn: str
    manifest: Manifest
    protect: bool
    retain_on_delete: bool
    provider: str
    """Its provider's URN."""
    manager: str
    """The field manager under which the provider updates it. Only the state has this."""


class Operation(NamedTuple):
    op: str
    old: Entry | None
    new: Entry | None
    differences: dict[str, str]
    """The paths that the provider found changed, each with a kind such as `update-replace`."""


class Message(NamedTuple):
    urn: str
    text: str


@dataclass
class Transcript:
    refreshed: list[Operation] = field(default_factory=list)
    """From the state to the cluster, where a missing object has no new side."""
    registered: dict[str, Operation] = field(default_factory=dict)
    """From the cluster to the program, by URN."""
    removed: list[Entry] = field(default_factory=list)
    errors: list[Message] = field(default_factory=list)
    violations: list[Message] = field(default_factory=list)
    """Those of mandatory policies."""
    has_summary: bool = False

    @property
    def objects(self) -> dict[str, Manifest]:
        """By URN, each that has a step: as it is now, or else as it will be created."""
        entries = {urn: it.old or it.new for urn, it in self.registered.items()}
        entries |= {it.urn: it for it in self.removed}
        return {urn: entry.manifest for urn, entry in entries.items() if entry}


def read_events(lines: Iterable[str]) -> Transcript:
    transcript = Transcript()
    # An engine that is killed leaves half a line.
    for event in (json.loads(line) for line in lines if line.endswith("\n")):
        match event:
            case {"resOutputsEvent": {"metadata": {"op": "refresh"} as step}}:
                if (operation := _operation(step)).old:
                    transcript.refreshed.append(operation)
            case {"resourcePreEvent": {"metadata": step}}:
                operation = _operation(step)
                if operation.op in _REMOVING and operation.old:
                    transcript.removed.append(operation.old)
                elif operation.op in _REGISTERING and operation.new:
                    transcript.registered[operation.new.urn] = operation
            case {"diagnosticEvent": {"severity": "error"} as error}:
                transcript.errors.append(_message(error.get("urn"), error["message"]))
            case {"policyEvent": {"enforcementLevel": "mandatory"} as found}:
                transcript.violations.append(_message(found.get("resourceUrn"), found["message"]))
            case {"summaryEvent": _}:
                transcript.has_summary = True
    return transcript


def read_state(exported: dict[str, Any]) -> list[Entry]:
    resources = (exported.get("deployment") or {}).get("resources") or []
    return list(filter(None, map(_entry, resources)))


def _entry(resource: dict[str, Any] | None) -> Entry | None:
    """None for a component, which is nothing in itself."""
    if not (resource and resource.get("custom")) or resource.get("external"):
        return None
    return Entry(
        resource["urn"],
        _manifest(resource["urn"], resource["type"], resource.get("inputs") or {}),
        resource.get("protect", False),
        resource.get("retainOnDelete", False),
        resource.get("provider", "").rpartition("::")[0],
        (resource.get("outputs") or {}).get(FIELD_MANAGER, ""),
    )


def _operation(step: dict[str, Any]) -> Operation:
    differences = {path: it["diffKind"] for path, it in (step.get("detailedDiff") or {}).items()}
    old, new = (_entry(step.get(side)) for side in ("old", "new"))
    return Operation(step["op"], old, new, differences)


def _manifest(urn: str, type_: str, inputs: dict[str, Any]) -> Manifest:
    name = urn.rpartition("::")[2]
    inputs = {key: value for key, value in inputs.items() if not key.startswith("__")}
    mark_unknowns(inputs)
    if type_ == PROVIDER_TYPE:
        inputs.pop("version", None)  # The engine adds it, so a rendering has none.
        return provider_manifest(name, inputs)
    if type_.startswith("kubernetes:") and {"kind", "metadata"} <= inputs.keys():
        return inputs
    # No Kubernetes object. It is listed, but not its inputs: which are secret is unknown here.
    return {"apiVersion": PULUMI_API, "kind": type_, "metadata": {"name": name}}


def _message(urn: str | None, text: str) -> Message:
    return Message(urn or "", " ".join(_COLOUR.sub("", text).split()))
