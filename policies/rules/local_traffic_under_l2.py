"""`externalTrafficPolicy: Local` drops traffic when Cilium announces the address from another node.

## What happens

With L2 announcements, one node wins a lease and answers for the Service's address. Cilium picks it
without regard to where the pods run, and under `Local` a node with no pod drops the traffic. So the
address works or not by chance, and can stop when the lease or the pod moves. Cilium's
[documentation](https://docs.cilium.io/en/stable/network/l2-announcements/) lists the two as
incompatible.

It is a warning. It passes if the pods are a DaemonSet that covers the announcing nodes, or if the
policy and the pods are pinned to the same one node.

## Bad example

```yaml
apiVersion: cilium.io/v2alpha1
kind: CiliumL2AnnouncementPolicy
metadata: {name: lan}
spec: {loadBalancerIPs: true}
---
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}
```

## Good example

```yaml
apiVersion: cilium.io/v2alpha1
kind: CiliumL2AnnouncementPolicy
metadata: {name: lan}
spec: {loadBalancerIPs: true}
---
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec: {type: LoadBalancer, externalTrafficPolicy: Cluster, ports: [{port: 80}]}
```

## Known limits

- The policy must be among the objects or under `existing` in the config.
- Cilium's version is not known. One user reports that 1.20.2 fixes this.
- A taint that keeps a DaemonSet off an announcing node is not seen.
"""

from ..kube import Index, Resource, Workload, as_written, is_superseded, kinds
from ..kube.labels import Requirement, Selector, label_selector
from ..kube.network.load_balancers import is_load_balancer, selects
from ..kube.network.selection import backends
from ..kube.pods.placement import named_nodes, node_terms, pinned_nodes, targets_one_node
from ..rule import Problems, stack_rule, warning

_ANNOUNCER = "io.cilium/l2-announcer"
_ANY_CILIUM_NODE = Requirement("kubernetes.io/os", "In", ("linux",))


@stack_rule(kinds.SERVICE)
def check(service: Resource, index: Index) -> Problems:
    traffic = service["spec"]["externalTrafficPolicy"]
    if traffic.value != "Local":
        return
    for policy in index.of_kind(kinds.L2_POLICY):
        if is_superseded(policy, index) or not _announces(policy, service):
            continue
        nodes = label_selector(as_written(policy)["spec"]["nodeSelector"])
        if not any(_covers(as_written(each), nodes) for each in backends(service, index)):
            yield warning(
                f"has externalTrafficPolicy: Local, and the L2 announcement policy {policy.name} "
                "may announce its address from a node without its pods, which drops the traffic.",
                "Use externalTrafficPolicy: Cluster, which hides clients' addresses, or pin the "
                "pods and the Service's announcement policy to the same node.",
                traffic,
            )
            return


def _announces(policy: Resource, service: Resource) -> bool:
    wanted, spec = as_written(policy)["spec"], as_written(service)["spec"]
    has_address = (wanted["loadBalancerIPs"].flag() and is_load_balancer(service)) or (
        wanted["externalIPs"].flag() and any(spec["externalIPs"])
    )
    is_for_announcer = spec["loadBalancerClass"].text(_ANNOUNCER) == _ANNOUNCER
    return has_address and is_for_announcer and selects(policy, service)


def _covers(workload: Workload, nodes: Selector) -> bool:
    """Returns whether the workload has a pod on each of these nodes."""
    pod = workload.pod
    if targets_one_node(pod):
        return pinned_nodes(pod) == named_nodes(nodes)
    return workload.qualified_kind == kinds.DAEMON_SET and any(
        {*term} <= {*nodes, _ANY_CILIUM_NODE} for term in node_terms(pod)
    )
