"""How a cluster routes host names: by Traefik, an Ingress or the Gateway API."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ..core.scalars import Annotations, KubernetesName, Label, TextPattern
from ..core.settings import OrOutput, Settings

_CLASS_ANNOTATION = "kubernetes.io/ingress.class"

Middleware = Annotated[str, TextPattern(r"(?:[-a-z0-9]+/)?[-@a-z0-9.]+", "name or namespace/name")]


class Traefik(Settings):
    """Routes host names with Traefik's IngressRoutes."""

    namespace: Label | None = None
    """The namespace of the routes, if not their Service's. Another namespace needs
    `allowCrossNamespace`. Changing it replaces the routes."""
    allow_cross_namespace: bool = False
    """Says that your Traefik runs with this option, which is off in its Helm chart and in k3s.
    Without it, a route that refers to another namespace gets a warning, and answers 404."""
    entry_points: tuple[str, ...] = ()
    """The entry points that serve the route. Defaults to `websecure`, or `web` without HTTPS."""
    middlewares: tuple[Middleware, ...] = ()
    """Existing middlewares, in order: `name` in the route's namespace, or `name@file` in Traefik's
    own configuration. `namespace/name` needs `allowCrossNamespace`."""
    cert_resolver: str | None = None
    """The name of Traefik's resolver that obtains the certificate."""
    cert_domains: tuple[OrOutput[str], ...] = ()
    """The certificate's domains, such as a wildcard. Defaults to the host."""
    tls_secret: OrOutput[KubernetesName] | None = None
    """An existing certificate's Secret. Traefik looks for it in the route's namespace only."""


class Ingress(Settings):
    """Routes host names with Ingresses."""

    class_name: KubernetesName | None = None
    """The IngressClass. Defaults to the cluster's default class."""
    annotations: Annotations = Field(default_factory=dict)
    """Annotations for each Ingress, such as those of its controller or of cert-manager."""
    tls_secret: OrOutput[KubernetesName] | None = None
    """The certificate's Secret, in the application's namespace. Defaults to `<route>-tls`."""

    @model_validator(mode="after")
    def _has_one_class(self) -> Self:
        annotated = self.annotations.get(_CLASS_ANNOTATION, self.class_name)
        if self.class_name and annotated != self.class_name:
            raise ValueError(f"className and the annotation {_CLASS_ANNOTATION} must agree")
        return self


class Gateway(Settings):
    """Routes host names with the Gateway API's HTTPRoutes."""

    name: KubernetesName
    """An existing Gateway that accepts routes from the applications' namespaces."""
    namespace: Label | None = None
    """The Gateway's namespace."""
    listener: KubernetesName | None = None
    """The Gateway's listener that the routes attach to. Defaults to all of them."""


class Routing(Settings):
    """How host names are routed. Set at most one of `traefik`, `ingress` and `gateway`."""

    traefik: Traefik | None = None
    """Routes are Traefik IngressRoutes."""
    ingress: Ingress | None = None
    """Routes are Ingresses. This is the default."""
    gateway: Gateway | None = None
    """Routes are Gateway API HTTPRoutes."""
    https: bool = True
    """Whether browsers use HTTPS. With false, routes serve plain HTTP."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if self.traefik or self.gateway:
            self.require_one_of("traefik", "ingress", "gateway")
        return self
