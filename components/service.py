"""Services, and how one gets an address outside the cluster."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .component import DeclaredObject, NamespacedComponent
from .core.manifests import SKIP_AWAIT, WAIT_FOR, Manifest, manifest, present
from .core.problems import InvalidSetting, refuse
from .core.scalars import Address, Annotations, Network
from .core.settings import Settings

_REQUEST_ADDRESS = "lbipam.cilium.io/ips"
_REQUEST_ADDRESS_OLD = "io.cilium/lb-ipam-ips"


class ServiceSettings(Settings):
    """How a Service is exposed."""

    type: Literal["ClusterIP", "LoadBalancer"] | None = None
    """The Service's type. Defaults to `LoadBalancer` with an address, else to `ClusterIP`."""
    address: Address | None = None
    """A fixed LoadBalancer address to request from Cilium. It is checked against `ipPool`."""
    external_traffic_policy: Literal["Cluster", "Local"] | None = None
    """The Service's `externalTrafficPolicy`. `Local` keeps clients' own addresses, but only the
    pod's node answers."""
    source_ranges: tuple[Network, ...] = ()
    """The networks that the load balancer lets in. Defaults to all."""
    annotations: Annotations = Field(default_factory=dict)
    """Annotations for the Service, such as those of a load balancer other than Cilium's."""

    @property
    def is_load_balancer(self) -> bool:
        """Whether the Service's type is LoadBalancer."""
        return self.type == "LoadBalancer" or self.address is not None

    @field_validator("annotations")
    @classmethod
    def _ask_for_no_address(cls, annotations: dict[str, str]) -> dict[str, str]:
        refuse(
            InvalidSetting((key,), "set address instead, which is checked against the pool")
            for key in annotations
            if key in (_REQUEST_ADDRESS, _REQUEST_ADDRESS_OLD)
        )
        return annotations

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.address and self.type == "ClusterIP":
            raise ValueError("an address needs type LoadBalancer")
        if self.external_traffic_policy and not self.is_load_balancer:
            raise ValueError("externalTrafficPolicy needs an address or type LoadBalancer")
        if self.source_ranges and not self.is_load_balancer:
            raise ValueError("sourceRanges needs an address or type LoadBalancer")
        return self

    def unawaited(self) -> Self:
        """Returns the settings for a Service whose address Pulumi does not wait for.

        Some load balancers give no address to a Service that has no pod.
        """
        return self.model_copy(update={"annotations": SKIP_AWAIT | self.annotations})


_CLUSTER_IP = ServiceSettings()


def service_port(name: str, port: int, protocol: str = "TCP") -> Manifest:
    """Returns a Service's port that targets the container port of the same name."""
    return {"name": name, "port": port, "targetPort": name, "protocol": protocol}


def main_port(service: Manifest, name: str) -> Manifest:
    """Returns the Service's port of this name, or its first port if a patch has renamed that
    one."""
    ports = service["spec"].get("ports") or [{}]
    port: Manifest = next((each for each in ports if each.get("name") == name), ports[0])
    return port


def declare_service(
    owner: NamespacedComponent,
    name: str,
    selector: Mapping[str, str],
    *ports: Manifest,
    settings: ServiceSettings = _CLUSTER_IP,
    labels: Mapping[str, str] | None = None,
    **extra_spec: Any,
) -> DeclaredObject:
    """Declares a Service as a child of `owner`, and reserves its address in the site's pool."""
    # The workload's own wait covers readiness. The provider's would add ten seconds a Service.
    annotations = dict(SKIP_AWAIT)
    pool = owner.site.ip_pool if settings.is_load_balancer else None
    if settings.is_load_balancer:
        annotations = {WAIT_FOR: "jsonpath={.status.loadBalancer.ingress}"}
    if settings.address:
        annotations[_REQUEST_ADDRESS] = settings.address
        if pool:
            pool.reserve(settings.address, holder=name)
    spec = present(
        type="LoadBalancer" if settings.is_load_balancer else "ClusterIP",
        externalTrafficPolicy=settings.external_traffic_policy,
        loadBalancerSourceRanges=list(settings.source_ranges),
        selector=dict(selector),
        ports=list(ports),
        **extra_spec,
    )
    annotations |= settings.annotations
    service = manifest(
        "v1", "Service", name, owner.namespace, labels=labels, annotations=annotations, spec=spec
    )
    return owner.declare(service, needs=[pool] if pool else [])


def url_host(address: str) -> str:
    """Returns an IP address as a URL's host, which puts an IPv6 address in brackets."""
    return f"[{address}]" if ":" in address else address
