"""Cilium's LoadBalancer pools must not overlap.

## What happens

Cilium marks the newer of two overlapping pools as conflicting, and gives out none of its
addresses, not even those outside the overlap. Different `serviceSelector`s do not help. The same
goes for a pool whose own blocks overlap.

## Bad example

```yaml
apiVersion: cilium.io/v2
kind: CiliumLoadBalancerIPPool
metadata: {name: lan}
spec:
  blocks: [{start: 192.0.2.200, stop: 192.0.2.254}]
---
apiVersion: cilium.io/v2
kind: CiliumLoadBalancerIPPool
metadata: {name: agents}
spec:
  blocks: [{cidr: 192.0.2.192/28}]
```

## Good example

```yaml
apiVersion: cilium.io/v2
kind: CiliumLoadBalancerIPPool
metadata: {name: lan}
spec:
  blocks: [{start: 192.0.2.200, stop: 192.0.2.254}]
---
apiVersion: cilium.io/v2
kind: CiliumLoadBalancerIPPool
metadata: {name: agents}
spec:
  blocks: [{cidr: 192.0.2.176/28}]
```

## Known limits

- Pools made elsewhere are seen only if they are under `existing` in the config.
- The finding goes to the pool whose name sorts last, which may not be the newer in the cluster.
- The objects are taken to be for one cluster. A pool that overlays define twice gives a warning.
"""

from contextlib import suppress
from itertools import takewhile

from ..kube import Index, Resource, Unreadable, kinds
from ..kube.network.load_balancers import Block, blocks, pools
from ..rule import Problem, Problems, error_if_whole, rule


@rule(kinds.IP_POOL)
def check(pool: Resource, index: Index) -> Problems:
    taken: list[tuple[Block, Resource]] = []
    for other in takewhile(lambda each: each is not pool, pools(index)):
        if other.name != pool.name:
            with suppress(Unreadable):  # reported on that pool
                taken += [(block, other) for block in blocks(other)]
    for block in blocks(pool):
        if owner := next((owner for other, owner in taken if block.overlaps(other)), None):
            whose = "another of its own blocks" if owner is pool else f"the pool {owner.name}"
            yield Problem(
                error_if_whole(index, pool, owner),
                f"overlaps {whose}. Cilium will mark it as conflicting, and give out none of its "
                "addresses.",
                "Give each block a range of its own, or use the pool that is already there.",
                block.at,
            )
            return
        taken.append((block, pool))
