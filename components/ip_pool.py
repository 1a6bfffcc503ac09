"""Cilium's pool of LoadBalancer addresses, and the L2 policy that announces them."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from itertools import combinations
from typing import Literal, Self

import pulumi
from pydantic import Field, field_validator, model_validator

from .component import Component, shared_by_cluster
from .core.manifests import Manifest, manifest, present
from .core.problems import InvalidSetting, SettingsError
from .core.scalars import Address, KubernetesName, Labels, Network
from .core.settings import Settings
from .site import Site, SitePool


class AddressBlock(Settings):
    """A range of addresses in a pool: a whole network, or everything from `start` to `stop`."""

    cidr: Network | None = None
    """A whole network, in place of `start` and `stop`."""
    start: Address | None = None
    """The first address."""
    stop: Address | None = None
    """The last address. Defaults to `start`."""

    @model_validator(mode="after")
    def _is_one_range(self) -> Self:
        self.require_one_of("cidr", "start")
        if self.stop and not (self.start and self.stop in self):
            raise ValueError("stop needs a start of the same family that is not above it")
        return self

    def __contains__(self, address: str) -> bool:
        candidate = ip_address(address)
        if self.cidr:
            return candidate in ip_network(self.cidr)
        first, last = ip_address(str(self.start)), ip_address(str(self.stop or self.start))
        return candidate.version == first.version and int(first) <= int(candidate) <= int(last)

    def overlaps(self, other: Self) -> bool:
        """Returns whether the two blocks have an address in common."""
        return self._first in other or other._first in self

    @property
    def _first(self) -> str:
        return self.start or str(self.cidr).partition("/")[0]

    def __str__(self) -> str:
        return self.cidr or f"{self.start}-{self.stop or self.start}"


class L2Policy(Settings):
    """Which nodes answer ARP requests for LoadBalancer addresses, and on which interfaces."""

    name: KubernetesName = "default-l2-policy"
    """The CiliumL2AnnouncementPolicy's name."""
    interfaces: tuple[str, ...] = ()
    """Regular expressions for the interfaces that announce the addresses. Defaults to all."""
    node_selector: Labels = Field(default_factory=dict)
    """The labels of the nodes that announce the addresses. Defaults to all nodes."""


class IpPoolSettings(Settings):
    """A Cilium pool of LoadBalancer addresses."""

    name: KubernetesName = "default-pool"
    """The CiliumLoadBalancerIPPool's name."""
    manage: bool = True
    """Whether the pool is created. With false, requested addresses are still checked against it."""
    api_version: Literal["cilium.io/v2", "cilium.io/v2alpha1"] = "cilium.io/v2"
    """The pool's API version. Cilium 1.17 and older serve only `cilium.io/v2alpha1`."""
    blocks: tuple[AddressBlock, ...] = Field(min_length=1)
    """The addresses in the pool."""
    held_by_others: dict[Address, str] = Field(default_factory=dict)
    """Addresses that Services outside this stack hold, each with its holder's name."""
    l2_policy: L2Policy | None = None
    """Announces the addresses by ARP. Leave it out under BGP."""

    @field_validator("blocks")
    @classmethod
    def _blocks_are_apart(cls, blocks: tuple[AddressBlock, ...]) -> tuple[AddressBlock, ...]:
        for one, other in combinations(blocks, 2):
            if one.overlaps(other):
                raise ValueError(f"{one} overlaps {other}, so Cilium would allocate nothing")
        return blocks

    def refusal(self, address: str, taken: Mapping[str, str]) -> str | None:
        """Returns why a Service that requests this address would stay pending, or None.

        `taken` holds the addresses that this stack has already requested, with their holders.
        """
        if not any(address in block for block in self.blocks):
            return f"{address} is outside the pool {self.name} ({', '.join(map(str, self.blocks))})"
        holders = {**self.held_by_others, **taken}
        if address in holders:
            return f"{address} is already held by {holders[address]}"
        return None


class IpPool(Component, SitePool):
    """Cilium's pool of LoadBalancer addresses. As `site.ip_pool`, it checks each requested address.

    Example:
        settings = IpPoolSettings(blocks=(AddressBlock(cidr="192.0.2.0/28"),))
        site = Site(ip_pool=IpPool("pool", settings))
        service = ServiceSettings(address="192.0.2.2")
        Paperclip("paperclip", PaperclipSettings(service=service), site=site)
    """

    def __init__(
        self,
        name: str,
        settings: IpPoolSettings,
        *,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("IpPool", name, site, opts)
        self.settings = settings
        self._reserved: dict[str, str] = {}
        if settings.manage:
            self.declare(_pool(settings), opts=shared_by_cluster(), scoped=settings.name != name)
            if policy := settings.l2_policy:
                self.declare(
                    _l2_policy(policy), opts=shared_by_cluster(), scoped=policy.name != name
                )
        self.name_output = self.once_deployed(settings.name)
        self.register_outputs({"poolName": settings.name})

    def reserve(self, address: str, holder: str) -> None:
        """Records that `holder` requests the address, or raises `SettingsError` if it cannot get
        it."""
        if refusal := self.settings.refusal(address, self._reserved):
            raise SettingsError([InvalidSetting((holder, "address"), refusal)])
        self._reserved[address] = holder


def _pool(settings: IpPoolSettings) -> Manifest:
    blocks = [block.model_dump(exclude_none=True) for block in settings.blocks]
    return manifest(
        settings.api_version, "CiliumLoadBalancerIPPool", settings.name, spec={"blocks": blocks}
    )


def _l2_policy(policy: L2Policy) -> Manifest:
    spec = present(
        interfaces=list(policy.interfaces),
        nodeSelector=present(matchLabels=policy.node_selector),
        externalIPs=True,
        loadBalancerIPs=True,
    )
    # Unlike the pool, the policy has no v2.
    return manifest("cilium.io/v2alpha1", "CiliumL2AnnouncementPolicy", policy.name, spec=spec)
