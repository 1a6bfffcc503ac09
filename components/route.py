"""One host name routed to one Service: by Traefik, an Ingress or the Gateway API."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import pulumi
from pydantic import Field, field_validator

from .component import Component
from .core.manifests import SKIP_AWAIT, Manifest, manifest, present, target_of
from .core.outputs import TextInput, TextResult, concat, if_plain
from .core.problems import InvalidSetting, SettingsError
from .core.scalars import Hostname, KubernetesName
from .core.settings import OrOutput, Settings
from .site import Site
from .site.routing import ALB_PREFIX, Gateway, Ingress, Routing, Traefik

# The limit leaves room for `-tls`, which is added to name an Ingress's Secret.
RouteName = Annotated[KubernetesName, Field(max_length=249)]

_TRAEFIK_API = "traefik.io/v1alpha1"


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

    def routing(self, site: Site) -> Routing:
        """Returns how this host is routed: by `via`, or else as the site's hosts are."""
        return self.via or site.routing or Routing()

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
    health_path: str | None = None
    """The path for a load balancer's health check. It must answer 200 with no login."""


@dataclass(frozen=True)
class Bypass:
    """The POST requests that skip a route's sign-on middleware."""

    paths: tuple[str, ...]
    """Regular expressions, each of which must match a whole path."""
    also_skip: tuple[str, ...] = ()
    """More of the route's middlewares that these requests skip."""


class Route(Component):
    """Routes one host name to one Service, in the way that `site.routing` says.

    `bypass` and `user_header` need `signOn` in Traefik's settings. `user_header` is removed from
    every request before the sign-on runs, so that only the sign-on can set it.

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
        bypass: Bypass | None = None,
        user_header: str | None = None,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Route", name, site, opts)
        settings = settings.with_checked_outputs(name)
        self.routing = routing = settings.routing(self.site)
        self.url: TextResult = concat("https://" if routing.https else "http://", settings.host)
        if (bypass or user_header) and (cause := why_no_sign_on(settings, self.site)):
            argument = "bypass" if bypass else "user_header"
            raise SettingsError([InvalidSetting((name, argument), cause)])
        self._bypass, self._user_header = bypass, user_header
        if settings.manage:
            self._declare(settings.name or name, settings.host, backend)
        self.url_output = self.once_deployed(self.url)
        self.register_outputs({"url": self.url})

    def _declare(self, name: str, host: TextInput, backend: Backend) -> None:
        routing, scoped = self.routing, name != self.pulumi_resource_name
        if routing.traefik:
            self._declare_traefik(name, host, backend, routing.traefik, scoped)
        elif routing.gateway:
            self.declare(_http_route(name, host, backend, routing.gateway), scoped=scoped)
        else:
            self.declare(_ingress(name, host, backend, routing), scoped=scoped)

    def _declare_traefik(
        self, name: str, host: TextInput, backend: Backend, via: Traefik, scoped: bool
    ) -> None:
        namespace, middlewares = via.namespace or backend.namespace, list(via.middlewares)
        clearing, needs = f"{name}-clear-user", []
        if self._user_header:
            # Traefik's forwardAuth replaces a client's header only if it is configured to.
            spec = {"headers": {"customRequestHeaders": {self._user_header: ""}}}
            middleware = manifest(_TRAEFIK_API, "Middleware", clearing, namespace, spec=spec)
            needs.append(self.declare(middleware, scoped=scoped).resource)
            middlewares.insert(0, clearing)
        of_host = concat("Host(`", host, "`)")
        rules = [_rule(of_host, middlewares, backend)]
        if bypass := self._bypass:
            kept = [it for it in middlewares if it not in (via.sign_on, *bypass.also_skip)]
            # With a rule for each path, a review can tell one that opens from one that closes.
            # Traefik tries longer rules first, so they need no priority.
            for path in dict.fromkeys(bypass.paths):
                match = concat(of_host, f" && Method(`POST`) && PathRegexp(`^(?:{path})$`)")
                rules.append(_rule(match, kept, backend))
        route = _ingress_route(name, rules, namespace, via, self.routing.needs_certificate)
        route = self.declare(route, needs=needs, scoped=scoped).manifest
        if self._user_header and via.sign_on:
            _require_in_order(route, clearing, via.sign_on)
        foreign = dict.fromkeys(_in_other_namespaces(route))
        if foreign and not via.allow_cross_namespace:
            # Not an error, since the settings cannot show whether Traefik has the option on.
            pulumi.log.warn(
                f"Traefik answers 404 for {if_plain(host) or name} unless it runs with "
                "allowCrossNamespace, because the route is not in the namespace of "
                f"{' or '.join(foreign)}. If it does, set routing.traefik.allowCrossNamespace: "
                "true. If not, remove routing.traefik.namespace, and name each middleware as "
                "`name` or `name@file`"
            )


def why_no_sign_on(settings: RouteSettings | None, site: Site) -> str | None:
    """Returns why the stack cannot build on this route's sign-on, or None if it can."""
    if not settings:
        return "needs a route, which is not set"
    if not settings.manage:
        return "needs a route that this stack creates, and route.manage is false"
    key = "route.via" if settings.via else "routing"
    if not (traefik := settings.routing(site).traefik):
        return (
            f"needs {key}.traefik. With an Ingress or a Gateway, the sign-on and the matching of "
            "paths depend on the controller, so this stack cannot tell what would be protected"
        )
    if not traefik.sign_on:
        return f"needs {key}.traefik.signOn, which says which middleware makes users sign on"
    return None


def _ingress_route(
    name: str, rules: list[Manifest], namespace: str, via: Traefik, tls: bool
) -> Manifest:
    entry_points = list(via.entry_points) or ["websecure" if tls else "web"]
    spec = present(entryPoints=entry_points, routes=rules)
    if tls:
        spec["tls"] = present(
            certResolver=via.cert_resolver,
            domains=[{"main": domain} for domain in via.cert_domains],
            secretName=via.tls_secret,
        )
    return manifest(_TRAEFIK_API, "IngressRoute", name, namespace, spec=spec)


def _rule(match: TextInput, middlewares: Iterable[str], backend: Backend) -> Manifest:
    return present(
        kind="Rule",
        match=match,
        middlewares=[*map(_reference, middlewares)],
        services=[{"name": backend.service, "namespace": backend.namespace, "port": backend.port}],
    )


def _reference(middleware: str) -> Manifest:
    namespace, _, name = middleware.rpartition("/")
    return present(name=name, namespace=namespace or None)


def _require_in_order(route: Manifest, first: str, sign_on: str) -> None:
    """Refuses a patched IngressRoute with a rule that would pass on a client's own user header."""
    for rule in route["spec"]["routes"]:
        # Each `in` consumes the iterator up to its match, so the order counts.
        remaining = iter(rule.get("middlewares", ()))
        if not all(_reference(it) in remaining for it in (first, sign_on)):
            cause = (
                f"every rule must have the middleware {first} and later {sign_on}, or clients "
                "could name themselves as any user"
            )
            raise SettingsError([InvalidSetting(("patches", target_of(route)), cause)])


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


def _ingress(name: str, host: TextInput, backend: Backend, routing: Routing) -> Manifest:
    via = routing.ingress or Ingress()
    tls = {"hosts": [host], "secretName": via.tls_secret or f"{name}-tls"}
    service = {"name": backend.service, "port": {"number": backend.port}}
    path = {"path": "/", "pathType": "Prefix", "backend": {"service": service}}
    spec = present(
        ingressClassName=via.class_name,
        rules=[{"host": host, "http": {"paths": [path]}}],
        tls=[tls] if routing.needs_certificate else None,
    )
    derived = _alb_annotations(via, backend) if routing.balancer_checks_pods and via.is_alb else {}
    # Not every controller publishes an address, and Pulumi would wait ten minutes for one.
    annotations = SKIP_AWAIT | derived | via.annotations
    return manifest(
        "networking.k8s.io/v1",
        "Ingress",
        name,
        backend.namespace,
        annotations=annotations,
        spec=spec,
    )


def _alb_annotations(via: Ingress, backend: Backend) -> dict[str, str]:
    """Returns what an AWS Application Load Balancer needs to serve the backend over HTTPS."""
    # The default type, `instance`, cannot reach a ClusterIP Service.
    values = {"target-type": "ip", "healthcheck-path": backend.health_path}
    if f"{ALB_PREFIX}listen-ports" not in via.annotations:
        values |= {"listen-ports": '[{"HTTP": 80}, {"HTTPS": 443}]', "ssl-redirect": "443"}
    return {ALB_PREFIX + key: value for key, value in values.items() if value}


def _http_route(name: str, host: TextInput, backend: Backend, via: Gateway) -> Manifest:
    spec = {
        "parentRefs": [present(name=via.name, namespace=via.namespace, sectionName=via.listener)],
        "hostnames": [host],
        "rules": [{"backendRefs": [{"name": backend.service, "port": backend.port}]}],
    }
    return manifest("gateway.networking.k8s.io/v1", "HTTPRoute", name, backend.namespace, spec=spec)
