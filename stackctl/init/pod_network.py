"""Works out a cluster's pod network, which Kubernetes itself does not publish."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

from .survey import Survey

Network = IPv4Network | IPv6Network
# The usual size of a whole pod network, by IP version. Each node takes a part of it.
_USUAL_PREFIX = {4: 16, 6: 56}


class PodNetwork(NamedTuple):
    """The ranges that pods' addresses come from, and where that was found out."""

    ranges: list[str]
    source: str


def find_pod_network(survey: Survey) -> PodNetwork | None:
    """Asks the network plugin first, since Cilium and Calico ignore the nodes' own ranges."""
    cilium = survey.cilium_config if survey.cilium_config.get("ipam") == "cluster-pool" else {}
    pools = " ".join(cilium.get(f"cluster-pool-ipv{version}-cidr", "") for version in (4, 6))
    calico = (pool["spec"] for pool in survey.calico_pools)
    of_nodes = _parsed(it for node in survey.nodes for it in node["spec"].get("podCIDRs", ()))
    pods = (it["status"] for it in survey.system_pods if not it["spec"].get("hostNetwork"))
    of_pods = _parsed(status.get("podIP", "") for status in pods)
    nodes = _parsed(
        it["address"] for node in survey.nodes for it in node["status"].get("addresses", ())
    )
    candidates = {
        "Cilium's settings": _parsed(pools.split()),
        "Calico's pools": _parsed(it.get("cidr", "") for it in calico if not it.get("disabled")),
        "the nodes' ranges": [_widened(it, nodes) for it in of_nodes],
        # On EKS, pods share the nodes' network, and so does the load balancer.
        "the addresses of running pods": [_widened(it, []) for it in of_pods if not it.is_global],
    }
    found = ((sorted(set(map(str, it))), source) for source, it in candidates.items() if it)
    return next((PodNetwork(*it) for it in found), None)


def _widened(part: Network, avoided: list[Network]) -> Network:
    """Returns the range around a part, so that a later node's pods are in it too.

    The part stays as it is if the wider range is public or holds an avoided address, since that
    range would hold other machines than pods.
    """
    whole = part.supernet(new_prefix=min(part.prefixlen, _USUAL_PREFIX[part.version]))
    return part if whole.is_global or any(map(whole.overlaps, avoided)) else whole


def _parsed(texts: Iterable[str]) -> list[Network]:
    networks = []
    for text in texts:
        with suppress(ValueError):
            networks.append(ip_network(text, strict=False))
    return networks
