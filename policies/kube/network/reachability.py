"""Decides whether NetworkPolicies allow a connection, by the Kubernetes specification.

    reach(pod_of(web), pod_of(database), 5432, index).allowed

An answer is True, False, or None where the objects do not settle it. The index is taken to hold
every NetworkPolicy. Policies of other kinds are not evaluated, but turn False into None.
"""

from collections.abc import Hashable, Iterable, Mapping
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Literal, NamedTuple

from .. import kinds
from ..addresses import Address
from ..fields import UNKNOWN, Field, Unreadable
from ..index import Grouping, Index
from ..labels import Labels, Selector, label_selector, pod_labels, read_labels
from ..overlays import is_superseded
from ..pods.ports import declared_ports, number_or_name, protocol
from ..resources import Resource, Workload, as_written, once_per_object

Answer = bool | None
Direction = Literal["ingress", "egress"]

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_OTHER_POLICIES = (kinds.CILIUM_POLICY, "NetworkPolicy.projectcalico.org")
_OTHER_CLUSTER_POLICIES = (
    kinds.CILIUM_CLUSTER_POLICY,
    "GlobalNetworkPolicy.projectcalico.org",
    "AdminNetworkPolicy.policy.networking.k8s.io",
)


class Pod(NamedTuple):
    """One end of a connection. None stands for what is not known."""

    namespace: str | None
    labels: Labels | None = None
    named_ports: Mapping[tuple[str, str], int] | None = None
    """The number of each named port, by its name and protocol."""
    address: Address | None = None
    """The pod's IP. Without it an `ipBlock` is undecided. Cilium never matches one to a pod."""
    host_network: bool = False


STRANGER = Pod(None)
"""Stands for any pod in any other namespace."""

Peer = Pod | Address


class Verdict(NamedTuple):
    """Whether a connection is allowed, and which policies decide that."""

    allowed: Answer
    direction: Direction
    """The direction in which the connection is stopped, if it is."""
    policies: list[Resource]
    """The policies that isolate the pod in that direction."""


def pod_of(workload: Workload) -> Pod:
    if workload.namespace is UNKNOWN:
        raise Unreadable(workload["metadata"]["namespace"], "known")
    named = {(it.name, it.protocol): it.number for it in declared_ports(workload) if it.name}
    host_network = workload.pod["hostNetwork"].flag()
    return Pod(workload.namespace, pod_labels(workload), named, host_network=host_network)


def reach(
    source: Peer, destination: Peer, port: int, index: Index, protocol: str = "TCP"
) -> Verdict:
    """Returns whether both ends allow a connection. `port` is the pod's, and not its Service's."""
    connection = _Connection(destination, port, protocol)
    leaving = _verdict_at(source, "egress", destination, connection, index)
    if leaving.allowed is False:
        return leaving
    entering = _verdict_at(destination, "ingress", source, connection, index)
    return leaving if entering.allowed and leaving.allowed is None else entering


def admits(pod: Pod, source: Peer, port: int, index: Index) -> Answer:
    """Returns whether the pod's own policies let the source in, whatever the source's allow."""
    return _verdict_at(pod, "ingress", source, _Connection(pod, port, "TCP"), index).allowed


def admits_a_network(pod: Pod, port: int, index: Index) -> bool:
    """Returns whether a policy opens this TCP port of the pod to a range of addresses."""
    connection = _Connection(pod, port, "TCP")
    return any(
        any(peer["ipBlock"] for peer in rule["from"])
        for policy in isolating(pod, "ingress", index)
        for rule in _read(policy).rules["ingress"]
        if not [*rule["ports"]] or any(_covers(entry, connection) for entry in rule["ports"])
    )


def isolating(pod: Pod, direction: Direction, index: Index) -> list[Resource]:
    """Returns the policies that restrict the pod. If there are none, everything is allowed."""
    return [each for each, selects in _applying(pod, direction, index) if selects]


class _Connection(NamedTuple):
    destination: Peer
    port: int
    protocol: str


class _Policy(NamedTuple):
    selector: Selector
    rules: dict[Direction, list[Field]]
    """The rules for each direction that the policy restricts."""


@once_per_object
def _read(policy: Resource) -> _Policy:
    spec = as_written(policy)["spec"]
    rules: dict[Direction, list[Field]] = {
        "ingress": [*spec["ingress"]],
        "egress": [*spec["egress"]],
    }
    types = spec["policyTypes"].texts() or ["Ingress", *["Egress"] * bool(rules["egress"])]
    restricted = {way: listed for way, listed in rules.items() if way.title() in types}
    return _Policy(label_selector(spec["podSelector"]), restricted)


def _by_one_label(policy: Resource) -> Iterable[Hashable]:
    """Files a policy under one label that its pods must have, or else under its namespace."""
    if policy.namespace is UNKNOWN:
        return [UNKNOWN]
    listed = [each for each in _read(policy).selector.on_templates() if each.operator == "In"]
    if not listed:
        return [policy.namespace]
    # Many pods share a component or a part-of, and few share a name.
    key, _, values = max(listed, key=lambda each: each.key.endswith(("app", "name", "instance")))
    return [(policy.namespace, key, value) for value in values]


_POLICIES = Grouping(kinds.NETWORK_POLICY, _by_one_label)


def _applying(pod: Pod, direction: Direction, index: Index) -> list[tuple[Resource, Answer]]:
    """Returns the policies that select the pod (True) or may select it (None)."""
    if pod.namespace is None:
        return []
    if pod.labels is None:
        found = [*index.in_namespace(kinds.NETWORK_POLICY, pod.namespace)]
    else:
        keys = [pod.namespace, *[(pod.namespace, *label) for label in pod.labels.items()]]
        found = [policy for key in keys for policy in index.lookup(_POLICIES, key)]
    return [
        (policy, selects)
        for policy in found
        if direction in _read(policy).rules and not is_superseded(policy, index)
        if (selects := _selects(_read(policy).selector, pod.labels)) is not False
    ]


def _verdict_at(
    end: Peer, direction: Direction, other: Peer, connection: _Connection, index: Index
) -> Verdict:
    if not isinstance(end, Pod):
        return Verdict(True, direction, [])
    if end.namespace is None or index.lookup(_POLICIES, UNKNOWN):
        return Verdict(None, direction, [])
    applying = _applying(end, direction, index)
    if not applying:
        return Verdict(True, direction, [])
    allowed = _any(
        _all([selects, _permits(rule, direction, end.namespace, other, connection, index)])
        for policy, selects in applying
        for rule in _read(policy).rules[direction]
    )
    certain = [policy for policy, selects in applying if selects]
    if allowed is False and (not certain or _is_beyond_specification(end, other, index)):
        allowed = None
    return Verdict(allowed, direction, certain)


def _is_beyond_specification(pod: Pod, other: Peer, index: Index) -> bool:
    """Returns whether the network plugin decides: for host networking, or by its own policies."""
    return (
        any(isinstance(end, Pod) and end.host_network for end in (pod, other))
        or any(index.in_namespace(kind, pod.namespace or "") for kind in _OTHER_POLICIES)
        or any(index.of_kind(kind) for kind in _OTHER_CLUSTER_POLICIES)
    )


def _permits(
    rule: Field, direction: Direction, home: str, other: Peer, connection: _Connection, index: Index
) -> Answer:
    """Returns whether one rule allows the connection. An empty list of ports or peers means all."""
    ports, peers = [*rule["ports"]], [*rule["from" if direction == "ingress" else "to"]]
    on_port = not ports or _any(_covers(port, connection) for port in ports)
    if on_port is False or not peers:
        return on_port
    return _all([on_port, _any(_is_peer(peer, home, other, index) for peer in peers)])


def _covers(entry: Field, connection: _Connection) -> Answer:
    if protocol(entry) != connection.protocol:
        return False
    port = number_or_name(entry["port"])
    if isinstance(port, int):
        return not port or port <= connection.port <= entry["endPort"].integer(port)
    destination = connection.destination
    if not isinstance(destination, Pod):
        return False
    if destination.named_ports is None:
        return None
    return destination.named_ports.get((port, connection.protocol)) == connection.port


def _is_peer(peer: Field, home: str, other: Peer, index: Index) -> Answer:
    if block := peer["ipBlock"]:
        address = other.address if isinstance(other, Pod) else other
        if address is None:
            return None
        excepted = any(address in _network(each) for each in block["except"])
        return address in _network(block["cidr"]) and not excepted
    if not isinstance(other, Pod):
        return False
    namespaces = peer["namespaceSelector"]
    there = _has_namespace(namespaces, other, index) if namespaces else other.namespace == home
    return _all([there, _selects(label_selector(peer["podSelector"]), other.labels)])


def _network(field: Field) -> IPv4Network | IPv6Network:
    try:
        return ip_network(field.text(), strict=False)
    except ValueError:
        raise Unreadable(field, "a CIDR") from None


def _has_namespace(field: Field, pod: Pod, index: Index) -> Answer:
    selector = label_selector(field)
    if pod.namespace is None:
        return _selects(selector, None)
    name = {_NAMESPACE_NAME: pod.namespace}  # the API server sets it on every namespace
    answers = {
        selector.matches({**read_labels(namespace["metadata"]["labels"]), **name})
        for namespace in index.named(kinds.NAMESPACE, pod.namespace)
    }
    if len(answers) == 1:
        return answers.pop()
    return _all(it.admits(pod.namespace) if it.key in name else None for it in selector)


def _selects(selector: Selector, labels: Labels | None) -> Answer:
    if labels is None:
        return None if selector else True
    if any(each.key in labels and not each.admits(labels[each.key]) for each in selector):
        return False
    shown = selector.on_templates()
    if not shown.matches(labels):
        return False
    return all(each in shown or each.key in labels for each in selector) or None


def _any(answers: Iterable[Answer]) -> Answer:
    result: Answer = False
    for answer in answers:
        if answer:
            return True
        if answer is None:
            result = None
    return result


def _all(answers: Iterable[Answer]) -> Answer:
    given = set(answers)
    return False if False in given else None if None in given else True
