"""A pod that is pinned to a tainted node must tolerate the taint.

## What happens

A node selector does not get a pod past a taint. If every node that the pod accepts has a
`NoSchedule` or `NoExecute` taint that it does not tolerate, it never runs.

It is an error if the pod names its nodes and all of them are known. It is a warning if the pod
picks them by another label, since the cluster may have more, or if its RuntimeClass or its request
for a resource of the taint's name may bring the toleration.

## Bad example

```yaml
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
spec:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
---
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  containers:
    - {name: worker, image: "worker:1.2"}
```

## Good example

```yaml
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
spec:
  taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
---
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  nodeSelector: {kubernetes.io/hostname: gpu-1}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  containers:
    - {name: worker, image: "worker:1.2"}
```

## Known limits

- Taints are known only from Nodes among the objects or under `existing` in the config.
- The passing taints of a cordoned or troubled node are ignored, as are pods that already have a
  node and a status, and tolerations that a webhook adds.
"""

from ..kube import Index, Workload, is_whole, kinds
from ..kube.pods import placement
from ..rule import Problem, Problems, rule

# Nearly every chart selects these, and means no node in particular.
_PLATFORM_LABELS = ("kubernetes.io/os", "kubernetes.io/arch")


@rule(*kinds.POD_MAKERS)
def check(workload: Workload, index: Index) -> Problems:
    if not index.of_kind(kinds.NODE) or not _chooses_nodes(workload):
        return
    pod = workload.pod
    if any(placement.eligible_nodes(pod, index)) or not (
        nodes := [*placement.matching_nodes(pod, index)]
    ):
        return
    taint = placement.untolerated(pod, nodes[0])[0]
    pinned = placement.pinned_nodes(pod)
    known = {
        name
        for node in nodes
        for name in (node.name, placement.node_labels(node)[placement.HOSTNAME])
    }
    is_certain = (
        pinned is not None
        and pinned <= known
        and is_whole(workload, index)
        and not _may_gain_toleration(workload, taint)
    )
    yield Problem(
        "error" if is_certain else "warning",
        f"is held to {nodes[0].label}{' and others' * (len(nodes) > 1)}, but does not tolerate the "
        f"taint {taint.key}: its pods {'will' if is_certain else 'may'} never run.",
        f"Add the toleration {{key: {taint.key}, operator: Exists}}, or choose another node.",
        pod["tolerations"],
        from_absence=not is_certain,
    )


def _chooses_nodes(workload: Workload) -> bool:
    if workload.pod["nodeName"].value and workload["status"]["phase"].value:
        return False
    return any(
        each.operator in ("In", "Exists") and each.key not in _PLATFORM_LABELS
        for term in placement.node_terms(workload.pod)
        for each in term
    )


def _may_gain_toleration(workload: Workload, taint: placement.Taint) -> bool:
    return bool(workload.pod["runtimeClassName"]) or any(
        container["resources"]["limits"][taint.key] for container in workload.containers
    )
