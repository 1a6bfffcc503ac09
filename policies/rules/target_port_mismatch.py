"""A Service's `targetPort` must be a port of the pods that it selects.

## What happens

A named `targetPort` is looked up among each pod's ports, by name and protocol. If none has it,
that port of the Service gets no endpoints. This is an error if no port of the Service is left, and
otherwise a warning: charts often list a port for a feature that is off.

A number needs no declaration, so it is only a warning, and only if every container declares its
ports and none mentions that number. With no `targetPort`, the number is that of `port`.

## Bad example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  selector: {app: wiki}
  ports: [{port: 80, targetPort: web}]
---
apiVersion: v1
kind: Pod
metadata:
  name: wiki
  labels: {app: wiki}
spec:
  containers:
    - {name: wiki, image: "wiki:2.5", ports: [{name: http, containerPort: 3000}]}
```

## Good example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  selector: {app: wiki}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: v1
kind: Pod
metadata:
  name: wiki
  labels: {app: wiki}
spec:
  containers:
    - {name: wiki, image: "wiki:2.5", ports: [{name: http, containerPort: 3000}]}
```

## Known limits

- One selected workload that has the port is enough. Headless Services are not judged.
- Of the ports that injected sidecars bring, only Istio's and Linkerd's are known.
"""

import re

from ..kube import UNKNOWN, Field, Index, Resource, Workload, definitions, kinds
from ..kube.labels import has_unreadable_workloads
from ..kube.network.selection import backends, is_headless, target_of
from ..kube.pods.ports import declared_ports, protocol
from ..rule import Problem, Problems, error_if_whole, stack_rule

_INJECTED = ("http-envoy-prom", "linkerd-admin", "linkerd-proxy")


@stack_rule(kinds.SERVICE)
def check(service: Resource, index: Index) -> Problems:
    backend = next(backends(service, index), None)
    if backend is None or service.namespace is UNKNOWN or is_headless(service):
        return
    ports = [*service["spec"]["ports"]]
    unserved = [port for port in ports if not _is_served(port, service, index)]
    if not unserved or has_unreadable_workloads(service.namespace, index):
        return
    for port in unserved:
        target = target_of(port)
        is_name = isinstance(target, str)
        is_fatal = is_name and len(unserved) == len(ports)
        outcome = (
            "That port will have no endpoints" if is_name else "Nothing may be listening there"
        )
        yield Problem(
            error_if_whole(index, service, backend) if is_fatal else "warning",
            f"sends port {port['port'].integer(0)} to the {protocol(port)} port {target}, which "
            f"{backend.label} does not declare. {outcome}.",
            "Set targetPort to the name or number of a container port, or declare that port.",
            port["targetPort"],
        )


def _is_served(port: Field, service: Resource, index: Index) -> bool:
    return any(
        _may_serve(port, backend) or any(_may_serve(port, it) for it in definitions(backend, index))
        for backend in backends(service, index)
    )


def _may_serve(port: Field, workload: Workload) -> bool:
    if workload.is_fragment:
        return True
    target, wanted, declared = target_of(port), protocol(port), declared_ports(workload)
    if same := [each for each in declared if target in (each.name, each.number)]:
        return any(each.protocol == wanted for each in same)
    if isinstance(target, str):
        return target in _INJECTED
    # A container may listen on a port that only its arguments, variables or probes show.
    return not declared or any(
        not container["ports"].value or re.search(rf"\b{target}\b", str(container.value))
        for container in workload.containers
        if not container.runs_to_completion
    )
