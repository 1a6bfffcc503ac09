"""Builds a NetworkPolicy from rules that can serve as ingress or as egress."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pulumi import Output

from ..core.manifests import Manifest, manifest, present
from ..core.outputs import derive
from ..site.network import Peer


@dataclass(frozen=True)
class TrafficRule:
    """One ingress or egress rule: traffic with these peers on these ports is allowed."""

    peers: Sequence[Manifest] | None
    """The rule's `from` or `to`. None allows everyone."""
    ports: Sequence[Manifest] = ()
    """The rule's `ports`. An empty list allows every port."""


def ports(numbers: Iterable[int], protocol: str = "TCP") -> list[Manifest]:
    """Returns a rule's `ports`. With no numbers, that is every port of the protocol."""
    return [{"port": each, "protocol": protocol} for each in numbers] or [{"protocol": protocol}]


def selection(peer: Peer) -> list[Manifest] | None:
    """Returns a rule's `from` or `to` for the peer, or None if the peer is everyone."""
    if peer.network:
        return [{"ipBlock": {"cidr": peer.network}}]
    if peer.namespace:
        namespace = {"matchLabels": {"kubernetes.io/metadata.name": peer.namespace}}
        pods = present(matchLabels=peer.labels)
        return [present(namespaceSelector=namespace, podSelector=pods)]
    return None


def rule_for(peer: Peer) -> TrafficRule:
    """Returns the rule that allows traffic with the peer, on the peer's ports."""
    return TrafficRule(selection(peer), ports(peer.ports, peer.protocol))


def network_policy(
    name: str,
    namespace: str,
    labels: Mapping[str, str],
    ingress: Iterable[TrafficRule] = (),
    egress: Iterable[TrafficRule] | Output[list[TrafficRule]] = (),
) -> Manifest:
    """Returns a NetworkPolicy that denies whatever it does not list, in both directions."""
    spec = {
        "podSelector": present(matchLabels=dict(labels)),
        "policyTypes": ["Ingress", "Egress"],
        **present(ingress=_directed(ingress, "from"), egress=derive(_directed, egress, "to")),
    }
    return manifest("networking.k8s.io/v1", "NetworkPolicy", name, namespace, spec=spec)


def _directed(rules: Iterable[TrafficRule], direction: str) -> list[Manifest]:
    return [
        present(**{direction: rule.peers}, ports=rule.ports)
        for rule in rules
        # To Kubernetes, an empty list of peers would mean everyone.
        if rule.peers is None or rule.peers
    ]
