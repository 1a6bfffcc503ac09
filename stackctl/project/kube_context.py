"""Works out which kube context a program deploys to. The current context is never assumed."""

import os
from collections.abc import Sequence
from typing import Any

from ..errors import BadInput
from .resources import PulumiResource
from .stack_files import StackFile
from .values import UNKNOWN_TO_PULUMI


def kube_context(stack_file: StackFile, resources: Sequence[PulumiResource]) -> str:
    """Returns the context that every Kubernetes provider names, or says what stands in the way."""
    providers = {
        f"the Kubernetes provider {it.name}": it.provider for it in resources if it.is_provider
    }
    in_cluster = (it for it in resources if it.type.startswith("kubernetes:"))
    if not providers or any(not (it.provider_urn or it.is_local_component) for it in in_cluster):
        providers["the default Kubernetes provider"] = stack_file.config_of("kubernetes")
    for provider, settings in providers.items():
        if obstacle := _obstacle(settings):
            raise BadInput(
                f"{stack_file.shown}: {provider} {obstacle}. This command needs the name of a"
                " context in your kubeconfig, as the provider's `context` or, for the default"
                " provider, as `kubernetes:context` in the stack file"
            )
    context, *others = sorted({str(settings["context"]) for settings in providers.values()})
    if others:
        raise BadInput(
            f"{stack_file.shown}: the stack deploys to several kube contexts"
            f" ({', '.join([context, *others])}), and this command works on one cluster."
            " Give each cluster a stack of its own"
        )
    return context


def cluster_key(settings: dict[str, Any]) -> str:
    """Returns a key that is the same for two providers whose settings name one cluster."""
    return repr([_own_kubeconfig(settings), settings.get("context"), settings.get("cluster")])


def _own_kubeconfig(settings: dict[str, Any]) -> object:
    """Returns the kubeconfig that the program gave. The SDK fills in $KUBECONFIG for none."""
    return None if (it := settings.get("kubeconfig")) == os.environ.get("KUBECONFIG") else it


def _obstacle(settings: dict[str, Any]) -> str | None:
    if _own_kubeconfig(settings):
        return "has a kubeconfig of its own, which stackctl does not read"
    if settings.get("cluster"):
        return "sets `cluster`, which overrides the cluster of its context"
    if not (context := settings.get("context")):
        return "names no context, and stackctl never uses the current one"
    if context == UNKNOWN_TO_PULUMI or isinstance(context, dict):
        return "has a context that is secret, or not known before a deploy"
    return None
