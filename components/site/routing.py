"""How a cluster routes host names: by Traefik, an Ingress or the Gateway API."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..core.problems import InvalidSetting, refuse
from ..core.scalars import Annotations, KubernetesName, Label, TextPattern
from ..core.settings import OrOutput, Settings

ALB_PREFIX = "alb.ingress.kubernetes.io/"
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
    """The entry points that serve the route. Defaults to `websecure`, or to `web` if Traefik gets
    plain HTTP."""
    middlewares: tuple[Middleware, ...] = ()
    """Existing middlewares, in order: `name` in the route's namespace, or `name@file` in Traefik's
    own configuration. `namespace/name` needs `allowCrossNamespace`."""
    sign_on: Middleware | None = None
    """Says which of `middlewares` makes users sign on. `paperclip.publicWebhooks` and
    `ruflo.userHeader` need it."""
    cert_resolver: str | None = None
    """The name of Traefik's resolver that obtains the certificate."""
    cert_domains: tuple[OrOutput[str], ...] = ()
    """The certificate's domains, such as a wildcard. Defaults to the host."""
    tls_secret: OrOutput[KubernetesName] | None = None
    """An existing certificate's Secret. Traefik looks for it in the route's namespace only."""

    @model_validator(mode="after")
    def _sign_on_is_listed(self) -> Self:
        if self.sign_on and self.sign_on not in self.middlewares:
            refuse(
                [InvalidSetting(("signOn",), "must be one of middlewares, so list it there too")]
            )
        return self


class Ingress(Settings):
    """Routes host names with Ingresses."""

    class_name: KubernetesName | None = None
    """The IngressClass. Defaults to the cluster's default class."""
    annotations: Annotations = Field(default_factory=dict)
    """Annotations for each Ingress, such as those of its controller or of cert-manager."""
    tls_secret: OrOutput[KubernetesName] | None = None
    """The certificate's Secret, in the application's namespace. Defaults to `<route>-tls`."""

    @property
    def is_alb(self) -> bool:
        """Whether the class or an annotation shows that an AWS Application Load Balancer serves
        it."""
        class_name = self.class_name or self.annotations.get(_CLASS_ANNOTATION)
        return class_name == "alb" or any(key.startswith(ALB_PREFIX) for key in self.annotations)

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
    tls_termination: Literal["router", "loadBalancer"] = "router"
    """Where HTTPS ends. With `loadBalancer`, a load balancer outside the cluster holds the
    certificate, so URLs start with `https` and routes name no certificate."""

    @property
    def needs_certificate(self) -> bool:
        """Whether the routes themselves must ask for TLS."""
        return self.https and self.tls_termination == "router"

    @property
    def balancer_checks_pods(self) -> bool:
        """Whether a load balancer may send its health checks straight to an application's pod."""
        return self.tls_termination == "loadBalancer" and not self.traefik

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if self.traefik or self.gateway:
            self.require_one_of("traefik", "ingress", "gateway")
        return self

    @model_validator(mode="after")
    def _tls_ends_in_one_place(self) -> Self:
        if self.tls_termination == "router":
            return self
        if not self.https:
            raise ValueError("tlsTermination: loadBalancer needs HTTPS, so remove https: false")
        cause = "has no effect, since with tlsTermination the load balancer holds the certificate"
        given = self.as_given()
        refuse(
            InvalidSetting((kind, key), cause)
            for kind in ("traefik", "ingress")
            for key in ("certResolver", "certDomains", "tlsSecret")
            if (given.get(kind) or {}).get(key)
        )
        return self
