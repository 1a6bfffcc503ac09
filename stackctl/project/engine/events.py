"""Reads the event log of a preview. The engine has already hidden the secrets that it knows."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agent_stack.policies.kube import Manifest

from ..resources import PulumiResource, is_managed
from ..values import mark_unknowns

_COLOUR = re.compile(r"<\{%.*?%\}>")
_REMOVING = ("delete", "discard")
_REGISTERING = ("same", "create", "update", "replace", "import")


class Operation(NamedTuple):
    """One step of the engine, such as `update`, with the resource before and after it."""

    op: str
    old: PulumiResource | None
    new: PulumiResource | None
    differences: dict[str, str]
    """The paths that the provider found changed, each with a kind such as `update-replace`."""


class Message(NamedTuple):
    """An error or a policy violation. Its URN is empty unless it is about one resource."""

    urn: str
    text: str


@dataclass
class Transcript:
    """Everything that a preview's events say."""

    refreshed: list[Operation] = field(default_factory=list)
    """The differences from the state to the cluster. A missing object has no new side."""
    registered: dict[str, Operation] = field(default_factory=dict)
    """The steps from the cluster to the program, by URN."""
    removed: list[PulumiResource] = field(default_factory=list)
    errors: list[Message] = field(default_factory=list)
    violations: list[Message] = field(default_factory=list)
    """The violations of mandatory policies."""
    has_summary: bool = False
    """Whether the engine reached the end of the preview."""

    @property
    def objects(self) -> dict[str, Manifest]:
        """Each object that has a step, by URN: as it is now, or else as it will be created."""
        entries = {urn: it.old or it.new for urn, it in self.registered.items()}
        entries |= {str(it.urn): it for it in self.removed}
        return {urn: entry.manifest for urn, entry in entries.items() if entry}


def read_events(lines: Iterable[str]) -> Transcript:
    """Reads the lines of a file that Pulumi's `--event-log` wrote."""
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
                    transcript.registered[str(operation.new.urn)] = operation
            case {"diagnosticEvent": {"severity": "error"} as error}:
                transcript.errors.append(_message(error.get("urn"), error["message"]))
            case {"policyEvent": {"enforcementLevel": "mandatory"} as found}:
                transcript.violations.append(_message(found.get("resourceUrn"), found["message"]))
            case {"summaryEvent": _}:
                transcript.has_summary = True
    return transcript


def _resource(entry: dict[str, Any] | None) -> PulumiResource | None:
    if not (entry and is_managed(entry)):
        return None
    resource = PulumiResource.from_engine(entry)
    mark_unknowns(resource.manifest)
    return resource


def _operation(step: dict[str, Any]) -> Operation:
    differences = {path: it["diffKind"] for path, it in (step.get("detailedDiff") or {}).items()}
    old, new = (_resource(step.get(side)) for side in ("old", "new"))
    return Operation(step["op"], old, new, differences)


def _message(urn: str | None, text: str) -> Message:
    return Message(urn or "", " ".join(_COLOUR.sub("", text).split()))
