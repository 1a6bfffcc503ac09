"""What Pulumi does to one object, whether foretold by `plan` or told by the engine."""

from dataclasses import dataclass
from enum import StrEnum

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.resources import Resource

from .impact import Effect

PROVIDER = "Provider.pulumi.com"
PROVIDER_TYPE = "pulumi:providers:kubernetes"
PULUMI_API = "pulumi.com/v1"
"""The `apiVersion` given to a resource that is no Kubernetes object."""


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


def provider_manifest(name: str, settings: Manifest) -> Manifest:
    """Pulumi's Kubernetes provider in an object's shape, so that it can have a step."""
    metadata = {"name": name}
    return {
        "apiVersion": PULUMI_API,
        "kind": "Provider",
        "metadata": metadata,
        "spec": settings,
    }


def is_kubernetes_object(manifest: Manifest) -> bool:
    return manifest.get("apiVersion") not in (None, PULUMI_API)


def is_provider(manifest: Manifest | None) -> bool:
    return manifest is not None and Resource(manifest, "").qualified_kind == PROVIDER
