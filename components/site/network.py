"""The settings of network policies that hold for a whole cluster."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.scalars import Label, Labels, Network, Port
from ..core.settings import Settings

NAME = "app.kubernetes.io/name"


class Peer(Settings):
    """The other end of a connection: pods, or addresses outside the cluster."""

    namespace: Label | None = None
    """Selects the pods in this namespace."""
    labels: Labels = Field(default_factory=dict)
    """Narrows `namespace` to the pods that have these labels."""
    network: Network | None = None
    """Selects an address or a network. On Cilium it never matches a pod or a node."""
    anywhere: bool = False
    """Selects everything, including nodes and pods on the host's network."""
    ports: tuple[Port, ...] = ()
    """The ports that the called pod listens on, not its Service's. Defaults to the port of what is
    called where that is known, else to all."""
    protocol: Literal["TCP", "UDP"] = "TCP"
    """The protocol of those ports."""

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if self.labels and not self.namespace:
            raise ValueError("labels go with namespace")
        self.require_one_of("namespace", "network", "anywhere")
        return self

    def on(self, *ports: int) -> Self:
        """Returns the peer with these ports, unless it names its own."""
        return self.model_copy(update={"ports": self.ports or ports})


class NetworkPolicySettings(Settings):
    """Turns on default-deny network policies, and says where the applications' peers are."""

    dns: tuple[Peer, ...] = Field(
        default=(Peer(namespace="kube-system"), Peer(network="169.254.20.10")), min_length=1
    )
    """The DNS resolvers, on port 53 over UDP and TCP. The default address is NodeLocal
    DNSCache's."""
    router: Peer | None = None
    """The pods that serve routes, or the network of a load balancer outside the cluster. Defaults
    to Traefik's pods in `routing.traefik.namespace`, and is required for any other route."""
    prometheus: Peer = Peer(namespace="monitoring", labels={NAME: "prometheus"})
    """The pods that may read the database's metrics."""
    litellm: Peer | None = None
    """Where `litellmUrl` leads. Defaults to what the URL shows."""
    database: Peer | None = None
    """Where an external database is, by default on port 5432. It is required with such a
    database."""
    backup: Peer | None = None
    """Where the backups' store is. Defaults to what its endpoint shows."""
    uploads: Peer | None = None
    """Where the uploads' store is. Defaults to what its endpoint shows."""
    private_networks: tuple[Network, ...] = ()
    """Public ranges that do not count as the internet, such as the cluster's own IPv6 prefix."""
