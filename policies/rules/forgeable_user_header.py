"""Only the sign-on proxy may reach a Ruflo that takes its users from a header.

## What happens

With `TRUSTED_EMAIL_HEADER`, Ruflo believes that header from any caller. Whoever reaches its port
without passing the sign-on can name any user, and read or delete that user's conversations. Network
policies add up, so one wide policy undoes a narrow one. Nothing stops working, so it is a warning.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: ruflo
  labels: {app: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:1.0
      env:
        - {name: TRUSTED_EMAIL_HEADER, value: X-authentik-email}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: ruflo
  labels: {app: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:1.0
      env:
        - {name: TRUSTED_EMAIL_HEADER, value: X-authentik-email}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ruflo}
spec:
  podSelector:
    matchLabels: {app: ruflo}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: traefik}
```

## Known limits

It takes the network policies at hand to be all there are. It reports those that admit any pod of
Ruflo's namespace, every namespace or a network, and a rule of an IngressRoute that has no
middleware. It does not know which pods are the proxy, or what a middleware does. Waive it if the
proxy is outside the cluster, or signs users on at its entry point.
"""

from collections.abc import Iterator

from ..kube import Index, Workload, as_written, skip_unknown
from ..kube.network import servers
from ..kube.network.reachability import Pod, admits, admits_a_network, pod_of
from ..rule import Problems, stack_rule, warning

_ANY_NAMESPACE = "(any other)"


@stack_rule(*servers.SERVERS)
def check(workload: Workload, index: Index) -> Problems:
    for server in servers.ruflo_servers(workload, index):
        with skip_unknown:
            header = server.variables["TRUSTED_EMAIL_HEADER"]
            if not header.is_set or servers.is_blank(header) or not server.port.isdecimal():
                continue
            if way_in := next(_ways_in(server), None):
                yield warning(
                    f"takes its users from a header, but {way_in}: such a caller can act as any "
                    "user.",
                    "Let only the sign-on proxy reach its port, and sign on in every route.",
                    header.at,
                )


def _ways_in(server: servers.Server) -> Iterator[str]:
    pod, port, index = pod_of(server.workload), int(server.port), server.index
    if pod.host_network:
        yield "it is on its node's network"
    if admits(pod, Pod(_ANY_NAMESPACE, {}), port, index):
        yield "pods in any namespace can reach its port"
    if admits(pod, Pod(pod.namespace, {}), port, index):
        yield "any pod in its namespace can reach its port"
    if admits_a_network(pod, port, index):
        yield "a network policy opens its port to a range of addresses"
    for backend in server.routes:
        if backend.route.kind == "IngressRoute":
            rules = [*as_written(backend.route)["spec"]["routes"]]
            if any(it.path == backend.at.path[:3] and not [*it["middlewares"]] for it in rules):
                yield f"{backend.route.label} leads to it with no middleware"
