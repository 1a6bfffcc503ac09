"""What Pulumi does to one object, whether foretold by `plan` or told by the engine."""

from dataclasses import dataclass
from enum import StrEnum

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.resources import Resource

from ..project.resources import PULUMI_API
from .impact import Effect

PROVIDER = "Provider.pulumi.com"


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    FORGET = "forget"
    """It leaves the stack, and stays in the cluster."""
    SAME = "same"


@dataclass(frozen=True)
class Step:
    """Unchanged objects have steps too: they are the context in which the others are judged."""

    old: Manifest | None
    new: Manifest | None
    action: Action
    replaced_on: tuple[str, ...] = ()
    """The fields that force a replacement, such as `spec.selector`."""
    protected: bool = False
    """Whether `protect` makes Pulumi refuse the step."""
    notes: tuple[Effect, ...] = ()
    """What the two manifests do not show, such as drift or a conflict."""
    drifted: bool = False
    """Whether the cluster's object was edited or deleted outside Pulumi."""


def is_kubernetes_object(manifest: Manifest) -> bool:
    return manifest.get("apiVersion") not in (None, PULUMI_API)


def is_provider(manifest: Manifest | None) -> bool:
    return manifest is not None and Resource(manifest, "").qualified_kind == PROVIDER
