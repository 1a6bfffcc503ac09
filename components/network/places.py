"""Translates URLs and address ranges into the peers of a NetworkPolicy."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from ..core.manifests import Manifest, present
from ..site.network import Peer

METADATA = (
    "169.254.0.0/16",  # Link-local, where most clouds have it.
    *("fd00:ec2::/32", "fd20:ce::254"),  # AWS and Google, over IPv6.
    *("168.63.129.16", "100.100.100.200", "192.0.0.0/24"),  # Azure, Alibaba and Oracle.
)
"""The addresses of the clouds' metadata services, which hand out a node's credentials."""
PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"),
    "100.64.0.0/10",  # Carrier-grade NAT, and Tailscale.
    *("198.18.0.0/15", "224.0.0.0/3"),  # Reserved, and so borrowed for pods.
    *("2001::/32", "2002::/16"),  # Tunnels, which can wrap a private IPv4 address.
)
"""The ranges that do not count as the internet."""

_HOST = re.compile(r"[-\w.:]+")
_NAMESPACE = r"(?P<namespace>[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)"
_SERVICE = re.compile(rf"(?:[^.]+\.){{1,2}}?{_NAMESPACE}\.(?:svc(?:\..*)?|pod\.cluster\.local\.?)")
# `service.namespace`, or `pod-0.service.namespace` for a StatefulSet's pod.
_SHORT_SERVICE = re.compile(rf"(?:[^.]+-\d+\.)?[^.]+\.{_NAMESPACE}")
_PUBLIC_SUFFIXES = (".com", ".net", ".org", ".io")
_PRIVATE_SUFFIXES = (".internal", ".local", ".lan", ".home.arpa", ".ts.net")


def internet(private_networks: Sequence[str]) -> list[Manifest]:
    """Returns the peers for every public address. IPv6's local ranges lie outside 2000::/3."""
    return _blocks(("0.0.0.0/0", "2000::/3"), (*PRIVATE, *METADATA, *private_networks))


def any_address_but_metadata() -> list[Manifest]:
    """Returns the peers for every public or private address but the metadata services'."""
    return _blocks(("0.0.0.0/0", "2000::/3", "fc00::/7"), METADATA)


def has_address(url: str) -> bool:
    """Returns whether the URL's host and port can be read. A patched one may hold `$(VARIABLE)`."""
    try:
        parts = urlsplit(url)
        return bool(_HOST.fullmatch(parts.hostname or "")) and parts.port != 0
    except ValueError:
        return False


def host_of(url: str) -> str:
    """Returns the URL's host, or "" if it has none."""
    return urlsplit(url).hostname or ""


def port_of(url: str) -> int:
    """Returns the URL's port, or the default port of its scheme."""
    parts = urlsplit(url)
    return parts.port or (443 if parts.scheme == "https" else 80)


def address_of(url: str) -> str:
    """Returns the host and the port, for a message. The rest of a patched URL may hold a secret."""
    host = host_of(url)
    return f"[{host}]:{port_of(url)}" if ":" in host else f"{host}:{port_of(url)}"


def locate(url: str, home: str) -> Peer | None:
    """Returns the peer that a URL leads to, or None if only DNS knows.

    `home` is the caller's namespace, where a name without dots leads.
    """
    host = host_of(url)
    with suppress(ValueError):
        return Peer(network=str(ip_address(host)), ports=(port_of(url),))
    # A policy sees the pod behind a Service, and the URL shows neither its labels nor its port.
    if service := _SERVICE.fullmatch(host):
        return Peer(namespace=service["namespace"])
    return None if "." in host else Peer(namespace=home)


def names_service(url: str, name: str, namespace: str) -> bool:
    """Returns whether the URL's host is this Service, for a caller in the Service's namespace."""
    host = host_of(url)
    return f"{host}.".startswith(f"{name}.{namespace}.svc.") or host in (
        name,
        f"{name}.{namespace}",
    )


def possible_namespace(url: str) -> Peer | None:
    """Returns the namespace that a host such as `minio.minio` is in, if it may be a Service's
    name."""
    host = host_of(url)
    found = _SHORT_SERVICE.fullmatch(host)
    if not found or host.endswith(_PUBLIC_SUFFIXES + _PRIVATE_SUFFIXES):
        return None
    return Peer(namespace=found["namespace"])


def looks_public(url: str) -> bool:
    """Returns whether the URL uses HTTPS, and a name without a private suffix such as
    `.internal`."""
    parts = urlsplit(url)
    return parts.scheme == "https" and not (parts.hostname or "").endswith(_PRIVATE_SUFFIXES)


def _blocks(networks: Iterable[str], left_out: Sequence[str]) -> list[Manifest]:
    """Returns an `ipBlock` peer for each network, without the ranges that are left out."""
    blocks = []
    for network in map(ip_network, networks):
        holes = [hole for hole in map(ip_network, left_out) if hole.overlaps(network)]
        # The API server takes only exceptions that are smaller than their block.
        if all(hole.prefixlen > network.prefixlen for hole in holes):
            block = present(cidr=str(network), **{"except": [*dict.fromkeys(map(str, holes))]})
            blocks.append({"ipBlock": block})
    return blocks
