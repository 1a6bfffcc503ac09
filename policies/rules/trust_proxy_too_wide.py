"""Paperclip must trust forwarded headers from its proxy only.

## What happens

A peer that `TRUST_PROXY` covers can claim any client address and host, and so gets past the check
of a request's origin. `true` and a `/0` network cover everyone, and `uniquelocal` covers the whole
LAN. Behind a LoadBalancer, a hop count or a network that holds its address does the same, as
clients connect directly. Nothing stops working, so this is a warning.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - {name: TRUST_PROXY, value: uniquelocal}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - {name: TRUST_PROXY, value: "loopback,10.244.0.0/16"}
```

## Known limits

Only Paperclip is judged: other programs read a variable of this name in their own ways.
"""

from contextlib import suppress
from ipaddress import ip_network

from ..kube.network.load_balancers import is_load_balancer, requested_addresses
from ..kube.network.servers import SERVERS, Server, for_each_paperclip, split_list
from ..rule import Problems, stack_rule, warning


@stack_rule(*SERVERS)
@for_each_paperclip
def check(server: Server) -> Problems:
    trusted = server.variables["TRUST_PROXY"]
    if any(_covers_clients(entry, server) for entry in split_list(trusted.presumed)):
        yield warning(
            "has a TRUST_PROXY that covers ordinary clients as well as its proxy: they "
            "can forge their address and host.",
            "List only loopback and the cluster's pod network.",
            trusted.at,
        )


def _covers_clients(entry: str, server: Server) -> bool:
    if entry in ("true", "uniquelocal") or entry.endswith("/0"):
        return True
    direct = [it for it in server.services if is_load_balancer(it)]
    if entry.isdigit():
        return entry != "0" and bool(direct)
    with suppress(ValueError):
        network = ip_network(entry, strict=False)
        return any(each in network for it in direct for each in requested_addresses(it))
    return False
