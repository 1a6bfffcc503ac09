"""Composes the components of one environment."""

import json
import shlex
from dataclasses import replace

import pulumi
import pulumi_kubernetes as k8s

from ..component import Component
from ..core.outputs import TextInput, TextResult, derive
from ..core.patches import Patches
from ..ip_pool import IpPool
from ..objects import Objects
from ..paperclip import Paperclip
from ..ruflo import Ruflo
from ..secret_store import SecretStore
from ..site import Site
from .settings import Cluster, StackSettings


def deploy(settings: StackSettings) -> dict[str, TextResult]:
    """Declares every resource of a stack, and returns the values to export, by name.

    A value is a `str`, unless a setting that it follows from is an Output.
    """
    settings = settings.with_checked_outputs()
    patches = Patches(settings.patches)
    with patches.declaring():
        return _declare(settings, patches)


def _declare(settings: StackSettings, patches: Patches) -> dict[str, TextInput]:
    opts = pulumi.ResourceOptions(providers=[_provider(settings.cluster, patches)])
    bare = Site(conventions=settings.cluster, patches=patches, scoped_names=False)
    objects = (
        Objects("objects", settings.objects, site=bare, opts=opts) if settings.objects else None
    )
    if objects:
        opts = opts.merge(pulumi.ResourceOptions(depends_on=objects.foundations))
    store, pool = settings.secret_store, settings.ip_pool
    site = replace(
        bare,
        storage_class=settings.cluster.storage_class,
        secret_store=SecretStore("store", store, site=bare, opts=opts) if store else None,
        ip_pool=IpPool("pool", pool, site=bare, opts=opts) if pool else None,
        routing=settings.routing,
        litellm_url=settings.litellm_url,
        backup=settings.backup,
        network_policies=settings.network_policies,
        monitoring=settings.monitoring,
    )
    applications: list[Paperclip | Ruflo] = []
    if settings.paperclip:
        applications.append(Paperclip("paperclip", settings.paperclip, site=site, opts=opts))
    if settings.ruflo:
        applications.append(Ruflo("ruflo", settings.ruflo, site=site, opts=opts))
    if objects:
        parts = (site.secret_store, site.ip_pool, *applications)
        objects.declare_rest([part for part in parts if isinstance(part, Component)])
    return _outputs(applications, settings.cluster)


def _provider(cluster: Cluster, patches: Patches) -> k8s.Provider:
    async def context_once_patches_fit() -> str:
        # Runs after every component is declared. Everything waits for the provider, so a patch
        # that names nothing stops the run before the first resource.
        patches.check()
        return cluster.context

    return k8s.Provider(
        "cluster",
        context=context_once_patches_fit(),
        # If it were unset, the SDK would store this machine's $KUBECONFIG in the state.
        kubeconfig="",
        # Without it, a new API server address would replace every resource.
        cluster_identifier=cluster.id or cluster.context,
        # Without it, an edited ConfigMap is deleted and created again.
        enable_config_map_mutable=True,
    )


def _outputs(applications: list[Paperclip | Ruflo], cluster: Cluster) -> dict[str, TextInput]:
    kubectl = f"kubectl --context {shlex.quote(cluster.context)}"
    outputs: dict[str, TextInput] = {}
    steps: list[TextInput] = []
    for application in applications:
        name, url, shell = application.name, application.url, application.shell
        outputs[f"{name}Url"] = url
        steps.append(derive(_next_step, application, url, kubectl))
        if application.suspended:
            outputs[f"{name}Status"] = "suspended"
        if shell:
            outputs[f"{name}Ssh"] = shell.ssh_command.replace("kubectl", kubectl)
            if shell.mosh_command:
                outputs[f"{name}Mosh"] = shell.mosh_command
        if isinstance(application, Paperclip) and (agents := application.settings.litellm_agents):
            for adapter, hire in agents.hires().items():
                outputs[f"{name}Hire{adapter.title()}"] = json.dumps(hire)
    outputs["nextStep"] = derive(" ".join, steps) or "Add paperclip or ruflo to the stack file."
    return outputs


def _next_step(application: Paperclip | Ruflo, url: str, kubectl: str) -> str:
    name = application.name
    if application.suspended:
        return f"{name} is suspended and keeps its data: remove {name}.suspend to start it."
    step = f"Open {url} to chat."
    if isinstance(application, Paperclip) and application.settings.sign_up == "closed":
        step = f"Make the first account with `stackctl bootstrap-admin`, and sign in at {url}."
    elif isinstance(application, Paperclip):
        step = f"Open {url}, sign up and claim the instance: the first to claim is admin."
    if not url.startswith("http://localhost:"):
        return step
    target = f"-n {application.namespace} port-forward svc/{application.service.name}"
    return f"Run `{kubectl} {target} {url.rpartition(':')[2]}:http`. {step}"
