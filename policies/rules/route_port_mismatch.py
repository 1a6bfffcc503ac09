"""A route must name a port that its Service has.

## What happens

An Ingress, an HTTPRoute or an IngressRoute names a port of the Service, not of the pod. With any
other, the API server accepts the route and every request gets 404, 500 or 503. That is an error.
It is a warning if an Ingress gives the Service's `targetPort`, which ingress-nginx lets pass.

## Bad example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  ports: [{port: 80, targetPort: 3000}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wiki}
spec:
  rules: [{backendRefs: [{name: wiki, port: 3000}]}]
```

## Good example

```yaml
apiVersion: v1
kind: Service
metadata: {name: wiki}
spec:
  ports: [{port: 80, targetPort: 3000}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wiki}
spec:
  rules: [{backendRefs: [{name: wiki, port: 80}]}]
```

## Known limits

The Service must be among the objects. One of type ExternalName, or with no ports, is not judged.
"""

from ..kube import Field, Index, Resource, kinds, skip_unknown
from ..kube.network.routes import ROUTES, Backend, backends
from ..kube.pods.ports import is_literal, number_or_name
from ..rule import Problem, Problems, error_if_whole, stack_rule


@stack_rule(*ROUTES)
def check(route: Resource, index: Index) -> Problems:
    distinct = {(it.namespace, it.service, str(it.port)): it for it in backends(route)}
    for backend in distinct.values():
        with skip_unknown:
            if problem := _mismatch(backend, index):
                yield problem


def _mismatch(backend: Backend, index: Index) -> Problem | None:
    services = index.named(kinds.SERVICE, backend.service, backend.namespace)
    if any(it.is_fragment or it["spec"]["type"].text() == "ExternalName" for it in services):
        return None
    ports = [port for service in services for port in service["spec"]["ports"]]
    if not ports or any(_may_be(backend, port["port"], port["name"]) for port in ports):
        return None
    is_ingress = backend.route.kind == "Ingress"
    may_pass = is_ingress and any(_may_be(backend, port["targetPort"]) for port in ports)
    return Problem(
        "warning" if may_pass else error_if_whole(index, backend.route, services[0]),
        f"sends requests to a port that {services[0].label} does not have.",
        "Give the `port` or the `name` of one of the Service's ports.",
        backend.at,
    )


def _may_be(backend: Backend, *fields: Field) -> bool:
    listed = [number_or_name(field) for field in fields]
    return backend.port in listed or not all(map(is_literal, (backend.port, *listed)))
