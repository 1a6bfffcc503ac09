"""One host name routed to one Service: by Traefik, an Ingress or the Gateway API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import pulumi
from pydantic import Field, field_validator

from .component import Component
from .core.manifests import SKIP_AWAIT, Manifest, manifest, present
from .core.outputs import TextInput, TextResult, concat, if_plain
from .core.scalars import Hostname, KubernetesName
from .core.settings import OrOutput, Settings
from .site import Site
from .site.routing import Gateway, Ingress, Routing, Traefik

# The limit leaves room for `-tls`, which is added to name an Ingress's Secret.
RouteName = Annotated[KubernetesName, Field(max_length=249)]


class RouteSettings(Settings):
    """A host name for an application's web UI."""

    host: OrOutput[Hostname]
    """The host name that browsers use."""
    name: RouteName | None = None
    """The route object's name. Set it when two stacks put their routes in one namespace."""
    via: Routing | None = None
    """Replaces the stack's `routing` for this route."""
    manage: bool = True
    """Whether the route object is created. With false, the application still uses the host."""

    @field_validator("host")
    @classmethod
    def _is_a_name(cls, host: TextInput) -> TextInput:
        if if_plain(host).replace(".", "").isdigit():
            raise ValueError("a route needs a name; for a bare address, set service.address")
        return host


@dataclass(frozen=True)
class Backend:
    """The Service that a route sends requests to: its name, its namespace and its port."""

    service: str
    namespace: str
    port: int


class Route(Component):
    """Routes one host name to one Service, in the way that `site.routing` says.

    Example:
        backend = Backend(service="wiki", namespace="wiki", port=80)
        route = Route("wiki", RouteSettings(host="wiki.example.com"), backend=backend)
        pulumi.export("url", route.url_output)
    """

    def __init__(
        self,
        name: str,
        settings: RouteSettings,
        *,
        backend: Backend,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Route", name, site, opts)
        settings = settings.with_checked_outputs(name)
        self.routing = routing = settings.via or self.site.routing or Routing()
        self.url: TextResult = concat("https://" if routing.https else "http://", settings.host)
        if settings.manage:
            self._declare(settings.name or name, settings.host, backend)
        self.url_output = self.once_deployed(self.url)
        self.register_outputs({"url": self.url})

    def _declare(self, name: str, host: TextInput, backend: Backend) -> None:
        routing, traefik = self.routing, self.routing.traefik
        if traefik:
            route = _ingress_route(name, host, backend, traefik, routing.https)
        elif routing.gateway:
            route = _http_route(name, host, backend, routing.gateway)
        else:
            route = _ingress(name, host, backend, routing.ingress or Ingress(), routing.https)
        route = self.declare(route, scoped=name != self.pulumi_resource_name).manifest
        is_restricted = traefik and not traefik.allow_cross_namespace
        if is_restricted and (foreign := [*_in_other_namespaces(route)]):
            # Not an error, since the settings cannot show whether Traefik has the option on.
            pulumi.log.warn(
                f"Traefik answers 404 for {if_plain(host) or name} unless it runs with "
                "allowCrossNamespace, because the route is not in the namespace of "
                f"{' or '.join(foreign)}. If it does, set routing.traefik.allowCrossNamespace: "
                "true. If not, remove routing.traefik.namespace, and name each middleware as "
                "`name` or `name@file`"
            )


def _ingress_route(
    name: str, host: TextInput, backend: Backend, via: Traefik, https: bool
) -> Manifest:
    parts = (middleware.rpartition("/") for middleware in via.middlewares)
    rule = present(
        kind="Rule",
        match=concat("Host(`", host, "`)"),
        middlewares=[present(name=name, namespace=space or None) for space, _, name in parts],
        services=[{"name": backend.service, "namespace": backend.namespace, "port": backend.port}],
    )
    entry_points = list(via.entry_points) or ["websecure" if https else "web"]
    spec = present(entryPoints=entry_points, routes=[rule])
    if https:
        spec["tls"] = present(
            certResolver=via.cert_resolver,
            domains=[{"main": domain} for domain in via.cert_domains],
            secretName=via.tls_secret,
        )
    namespace = via.namespace or backend.namespace
    return manifest("traefik.io/v1alpha1", "IngressRoute", name, namespace, spec=spec)


def _in_other_namespaces(route: Manifest) -> Iterator[str]:
    """Yields each reference of an IngressRoute that Traefik refuses without
    `allowCrossNamespace`."""
    home = route["metadata"]["namespace"]
    for rule in route["spec"].get("routes", ()):
        for kind in ("service", "middleware"):
            listed = rule.get(f"{kind}s")
            # A patch may have added anything here, which only the CRD can validate.
            for reference in listed if isinstance(listed, list) else ():
                if not isinstance(reference, Mapping):
                    continue
                name, _, provider = str(reference.get("name")).partition("@")
                namespace = reference.get("namespace", home)
                if provider == "kubernetescrd":
                    yield f"the {kind} {name}@{provider}"
                elif not provider and namespace != home:
                    yield f"the {kind} {namespace}/{name}"


def _ingress(name: str, host: TextInput, backend: Backend, via: Ingress, https: bool) -> Manifest:
    service = {"name": backend.service, "port": {"number": backend.port}}
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": service}}
    spec = present(
        ingressClassName=via.class_name,
        rules=[{"host": host, "http": {"paths": [path]}}],
        tls=[{"hosts": [host], "secretName": via.tls_secret or f"{name}-tls"}] if https else None,
    )
    # Not every controller publishes an address, and Pulumi would wait ten minutes for one.
    annotations = SKIP_AWAIT | via.annotations
    return manifest(
        "networking.k8s.io/v1",
        "Ingress",
        name,
        backend.namespace,
        annotations=annotations,
        spec=spec,
    )


def _http_route(name: str, host: TextInput, backend: Backend, via: Gateway) -> Manifest:
    spec = {
        "parentRefs": [present(name=via.name, namespace=via.namespace, sectionName=via.listener)],
        "hostnames": [host],
        "rules": [{"backendRefs": [{"name": backend.service, "port": backend.port}]}],
    }
    return manifest("gateway.networking.k8s.io/v1", "HTTPRoute", name, backend.namespace, spec=spec)
