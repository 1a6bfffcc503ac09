"""What a stack takes on its cluster that no other stack can have too.

It follows from the settings alone, so that comparing stacks never means running their programs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..core.problems import KeyPath, Problem
from ..paperclip import PaperclipSettings
from ..route import RouteSettings, Routing
from ..ruflo import RufloSettings
from .settings import StackSettings

_LEAVE_TO_ONE = "set manage: false in one of them"


class Claim(NamedTuple):
    what: str
    """Completes "both stacks ...". Two claims clash when this is equal."""
    path: KeyPath
    fix: str


def claims_of(settings: StackSettings) -> Iterator[Claim]:
    for name, application in (("paperclip", settings.paperclip), ("ruflo", settings.ruflo)):
        if application:
            yield from _of_application(name, application, settings.routing or Routing())
    if (store := settings.secret_store) and store.is_managed:
        yield Claim(f"manage the store {store.name}", ("secretStore", "manage"), _LEAVE_TO_ONE)
    if (pool := settings.ip_pool) and pool.manage:
        yield Claim(f"manage the pool {pool.name}", ("ipPool", "manage"), _LEAVE_TO_ONE)
        if pool.l2_policy:
            what = f"manage the L2 policy {pool.l2_policy.name}"
            yield Claim(what, ("ipPool", "l2Policy"), "remove it from one of them, or rename it")


def claimed_twice(settings: StackSettings) -> Iterator[Problem]:
    """What both applications of one stack take, such as a route's name that one has by default."""
    first: dict[str, KeyPath] = {}
    for what, path, fix in claims_of(settings):
        if (other := first.setdefault(what, path)) != path:
            yield Problem(other, f"{other[0]} and {path[0]} both {what}; {fix}")


def _of_application(
    name: str, settings: PaperclipSettings | RufloSettings, routing: Routing
) -> Iterator[Claim]:
    namespace = settings.namespace or f"{name}-system"
    # Its objects have fixed names, so this stands for all of them.
    what = f"run {name} in the namespace {namespace}"
    yield Claim(what, (name, "namespace"), "give one another namespace")
    if settings.create_namespace:
        fix = "give one another namespace, or set createNamespace: false in one"
        yield Claim(f"create the namespace {namespace}", (name, "namespace"), fix)
    if settings.route:
        yield from _of_route(name, settings.route, namespace, settings.route.via or routing)
    services: dict[KeyPath, str | None] = {("service",): settings.service.address}
    if settings.shell:
        services["shell", "service"] = settings.shell.service.address
    for path, address in services.items():
        if address:
            what = f"request the address {address}"
            yield Claim(what, (name, *path, "address"), "give one a free address")


def _of_route(name: str, route: RouteSettings, namespace: str, via: Routing) -> Iterator[Claim]:
    yield Claim(f"route the host {route.host}", (name, "route", "host"), "give one another host")
    if not route.manage:
        return
    kind = "IngressRoute" if via.traefik else "HTTPRoute" if via.gateway else "Ingress"
    namespace = (via.traefik and via.traefik.namespace) or namespace
    what = f"create the {kind} {namespace}/{route.name or name}"
    yield Claim(what, (name, "route", "name"), "give one another name")
