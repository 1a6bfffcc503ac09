"""Lists the names, hosts and addresses that a stack takes on its cluster, and no other can have.

They follow from the settings alone, so that comparing stacks never means running their programs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..core.outputs import if_plain
from ..core.problems import InvalidSetting, KeyPath
from ..objects import identity_of
from ..paperclip import PaperclipSettings
from ..route import RouteSettings
from ..ruflo import RufloSettings
from ..site.routing import Routing
from .settings import StackSettings

_LEAVE_TO_ONE = "set manage: false in one of them"


class Reservation(NamedTuple):
    """One thing that a stack takes, with the setting that decides it and the fix for a clash."""

    what: str
    """The words that complete "both stacks ...". Two reservations clash when these are equal."""
    path: KeyPath
    fix: str


def reservations_of(settings: StackSettings) -> Iterator[Reservation]:
    """Yields everything that the stack takes on its cluster."""
    for name, application in (("paperclip", settings.paperclip), ("ruflo", settings.ruflo)):
        if application:
            yield from _of_application(name, application, settings.routing or Routing())
    for index, obj in enumerate(settings.objects):
        what = f"create the {identity_of(obj).replace('Namespace ', 'namespace ')}"
        yield Reservation(what, ("objects", index), "keep it in one of them")
    if (store := settings.secret_store) and store.is_managed:
        yield Reservation(
            f"manage the store {store.name}", ("secretStore", "manage"), _LEAVE_TO_ONE
        )
    if (pool := settings.ip_pool) and pool.manage:
        yield Reservation(f"manage the pool {pool.name}", ("ipPool", "manage"), _LEAVE_TO_ONE)
        if pool.l2_policy:
            what = f"manage the L2 policy {pool.l2_policy.name}"
            yield Reservation(
                what, ("ipPool", "l2Policy"), "remove it from one of them, or rename it"
            )


def reserved_twice(settings: StackSettings) -> Iterator[InvalidSetting]:
    """Yields an error for each thing that both applications of one stack take."""
    first: dict[str, KeyPath] = {}
    for what, path, fix in reservations_of(settings):
        if (other := first.setdefault(what, path)) != path:
            yield InvalidSetting(other, f"{other[0]} and {path[0]} both {what}; {fix}")


def _of_application(
    name: str, settings: PaperclipSettings | RufloSettings, routing: Routing
) -> Iterator[Reservation]:
    namespace = settings.namespace or f"{name}-system"
    # The application's objects have fixed names, so this one entry covers them all.
    what = f"run {name} in the namespace {namespace}"
    yield Reservation(what, (name, "namespace"), "give one another namespace")
    if settings.create_namespace:
        fix = "give one another namespace, or set createNamespace: false in one"
        yield Reservation(f"create the namespace {namespace}", (name, "namespace"), fix)
    if settings.route:
        yield from _of_route(name, settings.route, namespace, settings.route.via or routing)
    services: dict[KeyPath, str | None] = {("service",): settings.service.address}
    if settings.shell:
        services["shell", "service"] = settings.shell.service.address
    for path, address in services.items():
        if address:
            what = f"request the address {address}"
            yield Reservation(what, (name, *path, "address"), "give one a free address")


def _of_route(
    name: str, route: RouteSettings, namespace: str, via: Routing
) -> Iterator[Reservation]:
    if host := if_plain(route.host):
        yield Reservation(
            f"route the host {host}", (name, "route", "host"), "give one another host"
        )
    if not route.manage:
        return
    kind = "IngressRoute" if via.traefik else "HTTPRoute" if via.gateway else "Ingress"
    namespace = (via.traefik and via.traefik.namespace) or namespace
    what = f"create the {kind} {namespace}/{route.name or name}"
    yield Reservation(what, (name, "route", "name"), "give one another name")
