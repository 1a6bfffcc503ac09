"""One host name routed to one Service: by Traefik, an Ingress or the Gateway API."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import pulumi
from pydantic import Field, field_validator, model_validator

from .core.component import Component
from .core.manifests import SKIP_AWAIT, Manifest, manifest, present
from .core.scalars import Annotations, Hostname, Label, ObjectName, Shape
from .core.settings import Settings
from .site import Site

_CLASS_ANNOTATION = "kubernetes.io/ingress.class"

Middleware = Annotated[str, Shape(r"(?:[-a-z0-9]+/)?[-@a-z0-9.]+", "name or namespace/name")]
# An Ingress's Secret is named after it, with `-tls` added.
RouteName = Annotated[ObjectName, Field(max_length=249)]


class Traefik(Settings):
    namespace: Label | None = None
    """Where routes go, if not beside their Service. That needs `allowCrossNamespace`. Changing it
    replaces the routes."""
    allow_cross_namespace: bool = False
    """Says that your Traefik runs with this option, which is off in its Helm chart and in k3s.
    Without it, a route that refers to another namespace gets a warning, and answers 404."""
    entry_points: tuple[str, ...] = ()
    """The entry points that serve the route. Defaults to `websecure`, or `web` without HTTPS."""
    middlewares: tuple[Middleware, ...] = ()
    """Existing middlewares, in order: `name` in the route's namespace, or `name@file` in Traefik's
    own configuration. `namespace/name` needs `allowCrossNamespace`."""
    cert_resolver: str | None = None
    """The resolver that gets the certificate."""
    cert_domains: tuple[str, ...] = ()
    """The certificate's domains, such as a wildcard. Defaults to the host."""
    tls_secret: ObjectName | None = None
    """An existing certificate's Secret. Traefik looks for it in the route's namespace only."""


class Ingress(Settings):
    class_name: ObjectName | None = None
    """Defaults to the cluster's default class."""
    annotations: Annotations = Field(default_factory=dict)
    """For the controller or cert-manager."""
    tls_secret: ObjectName | None = None
    """The certificate's Secret, in the application's namespace. Defaults to `<route>-tls`."""

    @model_validator(mode="after")
    def _has_one_class(self) -> Self:
        annotated = self.annotations.get(_CLASS_ANNOTATION, self.class_name)
        if self.class_name and annotated != self.class_name:
            raise ValueError(f"className and the annotation {_CLASS_ANNOTATION} must agree")
        return self


class Gateway(Settings):
    name: ObjectName
    """An existing Gateway that accepts routes from the applications' namespaces."""
    namespace: Label | None = None
    """The Gateway's namespace."""
    listener: ObjectName | None = None
    """One of its listeners. Defaults to all."""


class Routing(Settings):
    traefik: Traefik | None = None
    """Routes are Traefik IngressRoutes."""
    ingress: Ingress | None = None
    """Routes are Ingresses. This is the default."""
    gateway: Gateway | None = None
    """Routes are Gateway API HTTPRoutes."""
    https: bool = True
    """False serves plain HTTP."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if self.traefik or self.gateway:
            self.require_one_of("traefik", "ingress", "gateway")
        return self


class RouteSettings(Settings):
    host: Hostname
    """The name that browsers use."""
    name: RouteName | None = None
    """The route object's name. Set it when two stacks put their routes in one namespace."""
    via: Routing | None = None
    """Replaces the stack's `routing` for this route."""
    manage: bool = True
    """False when something else owns the route: its host is still used, nothing is created."""

    @field_validator("host")
    @classmethod
    def _is_a_name(cls, host: str) -> str:
        if host.replace(".", "").isdigit():
            raise ValueError("a route needs a name; for a bare address, set service.address")
        return host


@dataclass(frozen=True)
class Backend:
    service: str
    namespace: str
    port: int


class Route(Component):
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
        self.routing = routing = settings.via or self.site.routing or Routing()
        self.url = f"{'https' if routing.https else 'http'}://{settings.host}"
        if settings.manage:
            self._declare(settings.name or name, settings.host, backend)
        self.register_outputs({"url": self.url})

    def _declare(self, name: str, host: str, backend: Backend) -> None:
        routing = self.routing
        if routing.traefik:
            wanted = _ingress_route(name, host, backend, routing.traefik, routing.https)
            foreign = list(_in_other_namespaces(self.declare(wanted).manifest))
            # Not an error, since the settings cannot show whether Traefik has the option on.
            if foreign and not routing.traefik.allow_cross_namespace:
                pulumi.log.warn(
                    f"Traefik answers 404 for {host} unless it runs with allowCrossNamespace, "
                    f"because the route is not in the namespace of {' or '.join(foreign)}. If it "
                    "does, set routing.traefik.allowCrossNamespace: true. If not, remove "
                    "routing.traefik.namespace, and name each middleware as `name` or `name@file`"
                )
        elif routing.gateway:
            self.declare(_http_route(name, host, backend, routing.gateway))
        else:
            self.declare(_ingress(name, host, backend, routing.ingress or Ingress(), routing.https))


def _ingress_route(name: str, host: str, backend: Backend, via: Traefik, https: bool) -> Manifest:
    parts = (middleware.rpartition("/") for middleware in via.middlewares)
    rule = present(
        kind="Rule",
        match=f"Host(`{host}`)",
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
    """The references of an IngressRoute that Traefik refuses by default."""
    home = route["metadata"]["namespace"]
    for rule in route["spec"].get("routes", ()):
        for kind in ("service", "middleware"):
            listed = rule.get(f"{kind}s")
            # A patch may have added anything here, which only the CRD can judge.
            for reference in listed if isinstance(listed, list) else ():
                if not isinstance(reference, Mapping):
                    continue
                name, _, provider = str(reference.get("name")).partition("@")
                namespace = reference.get("namespace", home)
                if provider == "kubernetescrd":
                    yield f"the {kind} {name}@{provider}"
                elif not provider and namespace != home:
                    yield f"the {kind} {namespace}/{name}"


def _ingress(name: str, host: str, backend: Backend, via: Ingress, https: bool) -> Manifest:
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


def _http_route(name: str, host: str, backend: Backend, via: Gateway) -> Manifest:
    spec = {
        "parentRefs": [present(name=via.name, namespace=via.namespace, sectionName=via.listener)],
        "hostnames": [host],
        "rules": [{"backendRefs": [{"name": backend.service, "port": backend.port}]}],
    }
    return manifest("gateway.networking.k8s.io/v1", "HTTPRoute", name, backend.namespace, spec=spec)
