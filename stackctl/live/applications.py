"""Tells which of a stack's objects make up an application, whatever the program has named it."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest, ObjectName

from ..errors import BadInput, Failure
from ..project.rendering import Rendering
from ..project.resources import PulumiResource

T = TypeVar("T")
PAPERCLIP_CONTAINER = "paperclip"
_PAPERCLIP, _POSTGRES = "agent-stack:index:Paperclip", "agent-stack:index:Postgres"
_SERVERS = ("paperclip", "postgresql", "ruflo")
_SIDECARS = ("paperclip-shell", "metrics", "ruflo-shell")


def enclosing_components(rendered: Manifest, rendering: Rendering) -> list[PulumiResource]:
    """Returns the object's parents, outermost first, without the stack's root resource."""
    by_urn = {each.urn: each for each in rendering.resources}
    chain = [rendering.resource_of(rendered)]
    while (parent := by_urn.get(chain[0].parent)) and parent.parent:
        chain.insert(0, parent)
    return chain[:-1]


def is_database(rendered: Manifest, rendering: Rendering) -> bool:
    """Returns whether the object is part of a `Postgres` component."""
    return any(each.type == _POSTGRES for each in enclosing_components(rendered, rendering))


def is_paperclip(workload: Manifest, rendering: Rendering) -> bool:
    """Returns whether the workload is Paperclip's server.

    Either sign is enough, as a subclass may change the type and a patch may rename the container.
    """
    parents = enclosing_components(workload, rendering)[-1:]
    has_type = any(each.type == _PAPERCLIP for each in parents)
    is_deployment = workload["kind"] == "Deployment"
    return is_deployment and (has_type or PAPERCLIP_CONTAINER in kube.containers_of(workload))


def server_container(workload: Manifest) -> Manifest:
    """Returns the server's container, or the first non-sidecar if a patch renamed the server."""
    containers: list[Manifest] = kube.pod_spec_of(workload)["containers"]
    servers = (each for each in containers if each["name"] not in _SIDECARS)
    named = (each for each in containers if each["name"] in _SERVERS)
    return next(named, None) or next(servers, containers[0])


def server_image(workload: Manifest) -> str:
    """Returns the image of the workload's server."""
    return str(server_container(workload)["image"])


def application_of(rendered: Manifest, rendering: Rendering) -> str:
    """Returns the URN of the component that holds a server or its database. Both give the same."""
    parents = enclosing_components(rendered, rendering)
    database = next((each for each in parents if each.type == _POSTGRES), None)
    return (database or rendering.resource_of(rendered)).parent


def databases_of(server: Manifest, rendering: Rendering) -> list[Manifest]:
    """Returns the StatefulSets of the server's databases. An external database has none."""
    return [
        each
        for each in rendering.objects
        if each["kind"] == "StatefulSet"
        and is_database(each, rendering)
        and application_of(each, rendering) == application_of(server, rendering)
    ]


def backup_schedules(rendering: Rendering) -> list[tuple[str, Manifest]]:
    """Returns the CronJob of each `Backup` component, after the name of its application."""
    names = set(map(ObjectName.of, rendering.objects))
    return [
        (_backed_up_by(each, rendering), each)
        for each in rendering.objects
        if each["kind"] == "CronJob"
        and ("PodTemplate", kube.namespace_of(each), f"{kube.name_of(each)}-restore") in names
    ]


def _backed_up_by(schedule: Manifest, rendering: Rendering) -> str:
    """Returns the name of the Deployment whose claims the CronJob saves."""
    usual, claims = (
        kube.name_of(schedule).removesuffix("-backup"),
        set(kube.claims_of(schedule).values()),
    )
    sharing = [
        kube.name_of(each)
        for each in rendering.objects
        if (each["kind"], kube.namespace_of(each)) == ("Deployment", kube.namespace_of(schedule))
        and claims.intersection(kube.claims_of(each).values())
    ]
    return sharing[0] if sharing and usual not in sharing else usual


def choose_applications(
    every: Mapping[str, T], wanted: str | None, *, only_one: bool = False
) -> dict[str, T]:
    """Returns the entry that `--app` names, or all the entries if it names none."""
    chosen = {name: each for name, each in every.items() if wanted in (None, name)}
    if not chosen or (only_one and len(chosen) > 1):
        raise BadInput(f"choose one with --app: {', '.join(every)}")
    return chosen


def for_each_application(chosen: Mapping[str, T], action: Callable[[T], None]) -> None:
    """Runs the action for every application even if it fails for one, and then fails once."""
    failures = []
    for name, application in chosen.items():
        try:
            action(application)
        except Failure as failure:
            if len(chosen) == 1:
                raise
            failures.append(f"{name}: {failure}")
    if failures:
        raise Failure("\n".join(failures))
