"""Finds the Services that an object calls: in a container's variables, or as a route's backend."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, cast

from .. import kinds
from ..fields import Field, skip_unknown
from ..index import Grouping, Index
from ..labels import pod_labels
from ..lazy import lazy_pattern
from ..pods.contents import contents
from ..pods.environment import Environment
from ..resources import Container, Resource, Workload
from . import routes

_WORD = lazy_pattern(r"[^\s,;\"']+")
_ADDRESS = lazy_pattern(
    r"(?:(?P<scheme>[a-z][a-z0-9+:]*)://(?:[^/]*@)?)?"
    r"(?P<name>[a-z][a-z0-9-]*)(?:\.(?P<namespace>[a-z0-9-]+)(?P<svc>\.svc(?:\.[a-z0-9.-]*)?)?)?"
    r"(?::(?P<port>[0-9]{1,5}))?(?:[/?].*)?"
)
_HOLDS_HOST = lazy_pattern(r"(?:HOST|HOSTNAME|ADDR|ADDRESS|SERVER|ENDPOINT)S?$", re.IGNORECASE)
_NOT_CALLED = lazy_pattern(r"ALLOW|TRUSTED|ORIGIN|NO_PROXY|PUBLIC|ADVERTISE", re.IGNORECASE)
_USUAL_PORTS = {"http": 80, "https": 443}
_CONTROLLER_OF_CLASS = {"traefik": "traefik", "nginx": "ingress-nginx"}


class Call(NamedTuple):
    """An object's use of a Service, and the field that shows it."""

    service: str
    namespace: str
    port: object
    """The Service's port, by number or name, or 0 if the caller does not say."""
    at: Field | None
    variable: str = ""


def calls_in_variables(workload: Workload, home: str, index: Index) -> Iterator[Call]:
    """Yields each value that looks like a Service's address, whether or not that Service exists."""
    for name, text, at in _variables(workload, index):
        for word in _WORD.findall(text):
            found = _ADDRESS.fullmatch(word)
            if not found or _NOT_CALLED.search(name):
                continue
            # A bare word is as likely to be the name of a database or of a user.
            if any(found.group("scheme", "svc", "port")) or _HOLDS_HOST.search(name):
                port = int(found["port"] or _USUAL_PORTS.get(found["scheme"], 0))
                yield Call(found["name"], found["namespace"] or home, port, at, name)


def _variables(workload: Workload, index: Index) -> Iterator[tuple[str, str, Field | None]]:
    for container in workload.containers:
        environment = Environment(workload, container, index)
        for name in _names(workload, container, index):
            variable = environment[name]
            stated = None if variable.at is None else variable.at["value"].value
            # A URL with `$(PASSWORD)` in it has no known value, but its host is plain to see.
            text = variable.presumed or stated
            if isinstance(text, str):
                yield name, text, variable.at


def _names(workload: Workload, container: Container, index: Index) -> Iterator[str]:
    with skip_unknown:
        yield from (entry["name"].text() for entry in container["env"])
    with skip_unknown:
        for source in container["envFrom"]:
            if name := source["configMapRef"]["name"].text():
                keys = contents(kinds.CONFIG_MAP, name, workload.namespace, index).keys()
                yield from (source["prefix"].text() + key for key in keys)


def calls_of_route(route: Resource) -> list[Call]:
    return [Call(it.service, it.namespace, it.port or 0, it.at) for it in routes.backends(route)]


def _by_application(workload: Resource) -> Iterable[Hashable]:
    return [pod_labels(cast(Workload, workload)).get("app.kubernetes.io/name")]


_APPLICATIONS = [Grouping(kind, _by_application) for kind in (kinds.DEPLOYMENT, kinds.DAEMON_SET)]


def controllers(route: Resource, index: Index) -> Iterator[Workload]:
    """Yields the ingress controllers that serve a route, if they are Traefik or ingress-nginx."""
    is_traefik = route.kind == "IngressRoute"
    route_class = "traefik" if is_traefik else route["spec"]["ingressClassName"].text()
    if application := _CONTROLLER_OF_CLASS.get(route_class):
        for grouping in _APPLICATIONS:
            yield from cast(Iterable[Workload], index.lookup(grouping, application))
