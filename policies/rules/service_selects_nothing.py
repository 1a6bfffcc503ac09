"""A Service's selector should match the pods of some workload.

## What happens

A Service whose selector matches no pod has no endpoints, and every connection to it fails. The
usual causes are a misspelt label, and labels on the workload rather than on its pod template.

It is a warning, because a chart or an operator may make the pods. Nothing is said if the objects
include no long-running workload of that namespace.

## Bad example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  selector: {app: wiki}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Pod
metadata:
  name: wiki
  labels: {app.kubernetes.io/name: wiki}
spec:
  containers:
    - {name: wiki, image: "wiki:2.5"}
```

## Good example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  selector: {app.kubernetes.io/name: wiki}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Pod
metadata:
  name: wiki
  labels: {app.kubernetes.io/name: wiki}
spec:
  containers:
    - {name: wiki, image: "wiki:2.5"}
```

## Known limits

- Labels that Kubernetes adds to pods, such as a StatefulSet's pod name, are taken to match.
- Not judged: Services that have an owner, or that select by the labels of a well-known operator.
  For other pods made elsewhere, describe their workload under `existing` in the config.
"""

from ..kube import UNKNOWN, Index, Resource, definitions, kinds
from ..kube.labels import has_unreadable_workloads
from ..kube.network.selection import backends, pod_selector
from ..rule import Problems, stack_rule, warning

_LONG_RUNNING = [kind for kind in kinds.POD_MAKERS if kind not in kinds.BATCH]
_OPERATOR_LABELS = (
    *("cnpg.io/", "strimzi.io/", "kubevirt.io", "postgres-operator.crunchydata.com/"),
    *("operator.prometheus.io/", "gateway.networking.k8s.io/", "eventlistener"),
)


@stack_rule(kinds.SERVICE)
def check(service: Resource, index: Index) -> Problems:
    namespace, selector = service.namespace, pod_selector(service)
    if namespace is UNKNOWN or not selector:
        return
    if any(any(backends(each, index)) for each in (service, *definitions(service, index))):
        return
    if (
        service["metadata"]["ownerReferences"]
        or any(each.key.startswith(_OPERATOR_LABELS) for each in selector)
        or not any(index.in_namespace(kind, namespace) for kind in _LONG_RUNNING)
        or has_unreadable_workloads(namespace, index)
    ):
        return
    yield warning(
        "selects none of the workloads in its namespace. Unless the pods are made elsewhere, it "
        "will have no endpoints.",
        "Make spec.selector match the labels of a pod template.",
        service["spec"]["selector"],
    )
