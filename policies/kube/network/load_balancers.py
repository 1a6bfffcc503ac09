"""The addresses that LoadBalancer Services ask for, and the pools that Cilium gives them from.

https://docs.cilium.io/en/stable/network/lb-ipam/
"""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from .. import kinds
from ..fields import Field, Unreadable
from ..index import Index
from ..labels import label_selector, read_labels
from ..overlays import is_superseded
from ..resources import Resource, as_written, once_per_object

Address = IPv4Address | IPv6Address

_METALLB_REQUESTS = ("metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs")
_METALLB_POOL = "IPAddressPool.metallb.io"


class Block(NamedTuple):
    first: Address
    last: Address
    at: Field

    def holds(self, address: Address) -> bool:
        same_family = address.version == self.first.version
        return same_family and int(self.first) <= int(address) <= int(self.last)

    def overlaps(self, other: "Block") -> bool:
        return self.holds(other.first) or other.holds(self.first)


def is_load_balancer(service: Resource) -> bool:
    """One under `existing` need not say so."""
    default = "LoadBalancer" if service.is_fragment else "ClusterIP"
    return as_written(service)["spec"]["type"].text(default) == "LoadBalancer"


def cilium_setting(service: Resource, name: str) -> Field:
    """An annotation of LB IPAM, in either of its spellings."""
    annotations = service["metadata"]["annotations"]
    return annotations[f"lbipam.cilium.io/{name}"] or annotations[f"io.cilium/lb-ipam-{name}"]


@once_per_object
def requested_addresses(service: Resource) -> dict[Address, Field]:
    """Text that is no address is left out: it is usually a placeholder, such as `${IP}`."""
    if not is_load_balancer(service):
        return {}
    places = [
        as_written(service)["spec"]["loadBalancerIP"],
        cilium_setting(service, "ips"),
        *[service["metadata"]["annotations"][key] for key in _METALLB_REQUESTS],
    ]
    return {address: place for place in places for address in _addresses(place)}


def held_addresses(service: Resource) -> list[Address]:
    """What the status of a live Service shows."""
    listed = as_written(service)["status"]["loadBalancer"]["ingress"]
    return [address for entry in listed for address in _addresses(entry["ip"])]


def _addresses(field: Field) -> Iterator[Address]:
    for text in filter(None, field.text().split(",")):
        with suppress(ValueError):
            yield ip_address(text.strip())


def is_served_by_cilium(service: Resource, index: Index) -> bool:
    if balancer_class := as_written(service)["spec"]["loadBalancerClass"].text():
        return balancer_class.startswith("io.cilium/") and balancer_class != "io.cilium/node"
    if cilium_setting(service, "ips"):
        return True
    if any(key in service.annotations for key in _METALLB_REQUESTS):
        return False
    return bool(index.of_kind(kinds.IP_POOL)) and not index.of_kind(_METALLB_POOL)


def pools(index: Index) -> list[Resource]:
    found = index.of_kind(kinds.IP_POOL)
    return [pool for pool in found if not is_superseded(pool, index)]


@once_per_object
def blocks(pool: Resource) -> list[Block]:
    spec = as_written(pool)["spec"]
    return [_block(each) for each in (*spec["blocks"], *spec["cidrs"])]


def _block(field: Field) -> Block:
    try:
        if cidr := field["cidr"].text():
            network = ip_network(cidr, strict=False)
            return Block(network[0], network[-1], field)
        start = field["start"].text()
        return Block(ip_address(start), ip_address(field["stop"].text(start)), field)
    except ValueError:
        raise Unreadable(field, "a CIDR or a range of addresses") from None


def is_reserved(address: Address, block: Block, pool: Resource) -> bool:
    """A pool can hold back the first and the last address of each CIDR that has more than two."""
    return (
        address in (block.first, block.last)
        and bool(block.at["cidr"])
        and int(block.last) - int(block.first) > 1
        and as_written(pool)["spec"]["allowFirstLastIPs"].value in ("No", False)  # YAML's bare No
    )


def selects(owner: Resource, service: Resource) -> bool:
    """Whether the `serviceSelector` of a pool or of an announcement policy picks the Service."""
    labels = {
        **read_labels(service["metadata"]["labels"]),
        "io.kubernetes.service.name": service.name,
        "io.kubernetes.service.namespace": str(service.namespace),
    }
    return label_selector(as_written(owner)["spec"]["serviceSelector"]).matches(labels)
