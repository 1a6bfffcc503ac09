"""Cilium's allocation of LoadBalancer addresses, and an address for every Ingress.

The addresses are only written into statuses. Nothing listens on them or announces them.
"""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from ..ports import LOOPBACK
from ..runner.node import Object
from .cluster import ClusterCache, annotations

POOL = "CiliumLoadBalancerIPPool"
REQUESTS = ("lbipam.cilium.io/ips", "io.cilium/lb-ipam-ips")
SATISFIED = "cilium.io/IPAMRequestSatisfied"
SHARING_KEY = "lbipam.cilium.io/sharing-key"
# With no pool at all, addresses come from this documentation range, as if from a cloud provider.
WITHOUT_CILIUM = range(int(IPv4Address("192.0.2.1")), int(IPv4Address("192.0.2.255")))


class Unsatisfied(Exception):
    """A Service can get no address. The arguments are Cilium's reason and message."""


def reconcile(cluster: ClusterCache) -> None:
    cluster.each(POOL, _report_conflict)
    cluster.each("Service", _allocate)
    cluster.each("Ingress", _publish_ingress)


def _publish_ingress(cluster: ClusterCache, ingress: Object) -> None:
    cluster.set_status(ingress, loadBalancer={"ingress": [{"ip": LOOPBACK}]})


def _blocks(pool: Object) -> Iterator[range]:
    for block in pool.get("spec", {}).get("blocks", []):
        try:
            if "cidr" in block:
                network = IPv4Network(block["cidr"], strict=False)
                trim = pool["spec"].get("allowFirstLastIPs") == "No" and network.prefixlen < 31
                yield range(int(network[0]) + trim, int(network[-1]) + 1 - trim)
            else:
                first, last = block["start"], block.get("stop", block["start"])
                yield range(int(IPv4Address(first)), int(IPv4Address(last)) + 1)
        except ValueError:
            continue  # Not IPv4, the sandbox's only family.


def _conflicts(cluster: ClusterCache, pool: Object) -> bool:
    """Returns whether the pool overlaps an older one, in which case it allocates nothing."""
    pools = cluster.all(POOL)
    return any(
        ours.start < theirs.stop and theirs.start < ours.stop
        for earlier in pools[: pools.index(pool)]
        for theirs in _blocks(earlier)
        for ours in _blocks(pool)
    )


def _report_conflict(cluster: ClusterCache, pool: Object) -> None:
    conflict = _conflicts(cluster, pool)
    reason = "cidr_overlap" if conflict else "resolved"
    message = "Pool overlaps an earlier pool" if conflict else "No overlap"
    cluster.set_condition(pool, "cilium.io/PoolConflict", conflict, reason, message)


def _selects(pool: Object, service: Object) -> bool:
    labels = service["metadata"].get("labels", {}) | {
        "io.kubernetes.service.namespace": service["metadata"]["namespace"],
        "io.kubernetes.service.name": service["metadata"]["name"],
    }
    selector = pool["spec"].get("serviceSelector", {})
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        (labels.get(term["key"]) in term["values"] if "values" in term else term["key"] in labels)
        == (term["operator"] in ("In", "Exists"))
        for term in selector.get("matchExpressions", [])
    )


def _assigned(service: Object) -> list[str]:
    return [entry["ip"] for entry in service["status"]["loadBalancer"].get("ingress", [])]


def _requested(service: Object) -> list[str]:
    requests = [*map(annotations(service).get, REQUESTS), service["spec"].get("loadBalancerIP")]
    listed = (address.strip() for text in requests if text for address in text.split(","))
    return list(dict.fromkeys(listed))


def choose(cluster: ClusterCache, service: Object) -> list[str]:
    """Returns the addresses that Cilium would give a Service, or raises `Unsatisfied`."""
    pools = cluster.all(POOL)
    requested = _requested(service)
    blocks = [
        block
        for pool in pools
        if not pool["spec"].get("disabled") and not _conflicts(cluster, pool)
        if _selects(pool, service)
        for block in _blocks(pool)
    ]
    sharing = annotations(service).get(SHARING_KEY)
    taken = {
        address
        for other in cluster.all("Service")
        if other["metadata"]["uid"] != service["metadata"]["uid"]
        if not (requested and sharing and annotations(other).get(SHARING_KEY) == sharing)
        for address in _assigned(other)
    }

    def in_blocks(address: str) -> bool:
        try:
            return any(int(IPv4Address(address)) in block for block in blocks)
        except ValueError:
            return False

    for address in requested:
        if not in_blocks(address):
            raise Unsatisfied("no_pool", f"No pool exists with a CIDR containing '{address}'")
        if address in taken:
            message = f"The IP '{address}' is already allocated to another service"
            raise Unsatisfied("already_allocated", message)
    if requested:
        return requested
    if not pools:
        blocks = [WITHOUT_CILIUM]
    if kept := [address for address in _assigned(service) if in_blocks(address)]:
        return kept
    for address in (str(IPv4Address(number)) for block in blocks for number in block):
        if address not in taken:
            return [address]
    if blocks:
        raise Unsatisfied("out_of_ips", "All pools that match this service are out of IPs")
    raise Unsatisfied("no_pool", "There are no enabled pools that match this service")


def _allocate(cluster: ClusterCache, service: Object) -> None:
    if service["spec"]["type"] != "LoadBalancer":
        return
    try:
        chosen, reason, message = choose(cluster, service), "satisfied", ""
    except Unsatisfied as refusal:
        chosen, (reason, message) = [], refusal.args
    balancer = {"ingress": [{"ip": address} for address in chosen] or None}
    changes = {} if chosen == _assigned(service) else {"loadBalancer": balancer}
    cluster.set_condition(service, SATISFIED, bool(chosen), reason, message, **changes)
