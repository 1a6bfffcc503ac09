"""A Cilium policy that allows egress by host name can cut all of a pod's egress.

## What happens

`toFQDNs` sends the pod's DNS through a proxy in the node's Cilium agent, and allows the addresses
that the proxy sees. On one cluster with Cilium 1.17, the first such rule on a node cut all of the
selected pod's egress. A policy with no `rules.dns` never shows the proxy an answer, so its names
match nothing unless another policy has that rule.

Both are warnings, one for each policy.

## Bad example

```yaml
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: agent}
spec:
  endpointSelector: {matchLabels: {app: agent}}
  egress:
    - toFQDNs: [{matchName: api.example.com}]
```

## Good example

```yaml
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: agent}
spec:
  endpointSelector: {matchLabels: {app: agent}}
  egress:
    - toEntities: [cluster]
    - toCIDR: [192.0.2.0/24]
```

## Known limits

The failure depends on Cilium's version and on the node's state, and manifests show neither. If
such policies work on your cluster, turn the rule `off` in the config.
"""

from ..kube import Index, Resource, kinds
from ..rule import Problems, rule, warning


@rule(kinds.CILIUM_POLICY, kinds.CILIUM_CLUSTER_POLICY)
def check(policy: Resource, index: Index) -> Problems:
    rules = [each for spec in (policy["spec"], *policy["specs"]) for each in spec["egress"]]
    by_name = next((each["toFQDNs"] for each in rules if any(each["toFQDNs"])), None)
    if by_name is None:
        return
    if any(ports["rules"]["dns"] for each in rules for ports in each["toPorts"]):
        outcome = "On Cilium 1.17, the first such rule on a node has cut all of a pod's egress."
        fix = "Try it on a spare pod on each node first, or allow the addresses with toCIDR."
    else:
        outcome = "It has no DNS rule, so unless another policy has one, no name will ever match."
        fix = "Allow port 53 with rules.dns in toPorts, or allow the addresses with toCIDR."
    yield warning(f"allows egress with toFQDNs. {outcome}", fix, by_name)
