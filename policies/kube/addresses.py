"""Ranges of IP addresses, and whether some ranges cover another."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import NamedTuple

from .fields import Field

Address = IPv4Address | IPv6Address

EVERYWHERE = ("0.0.0.0/0", "::/0")


class Block(NamedTuple):
    """The addresses from `first` to `last`, both included."""

    first: Address
    last: Address
    at: Field | None = None
    """The entry of a pool that it was read from, if any."""

    def holds(self, address: Address) -> bool:
        same_family = address.version == self.first.version
        return same_family and int(self.first) <= int(address) <= int(self.last)

    def overlaps(self, other: "Block") -> bool:
        return self.holds(other.first) or other.holds(self.first)

    def is_covered_by(self, others: Iterable["Block"]) -> bool:
        """Returns whether the other blocks, taken together, hold every address of this one."""
        same_family = (it for it in others if it.first.version == self.first.version)
        lowest_missing = int(self.first)
        for first, last in sorted((int(it.first), int(it.last)) for it in same_family):
            if first <= lowest_missing <= last:
                lowest_missing = last + 1
        return lowest_missing > int(self.last)


def parse_network(text: str) -> Block | None:
    """Returns the addresses of a CIDR or of a single address, or None for any other text."""
    try:
        network = ip_network(text.strip(), strict=False)
    except ValueError:
        return None
    return Block(network[0], network[-1])


def added_networks(old: Iterable[str], new: Iterable[str]) -> list[str]:
    """Returns the entries of `new` that `old` does not cover. Other text only covers itself."""
    known = set(old)
    blocks = list(filter(None, map(parse_network, known)))
    return [
        entry
        for entry in set(new) - known
        if not ((block := parse_network(entry)) and block.is_covered_by(blocks))
    ]
