"""Paperclip must be told every host name that it is reached by.

## What happens

In private mode Paperclip answers 403 to any host but `localhost`, that of its public URL, and those
in `PAPERCLIP_ALLOWED_HOSTNAMES`. The variable replaces the list in its config file, so adding one
name can drop the others. The pod stays Ready all the while.

| Not in the list | Level |
|---|---|
| The host of a route to it | Error, or a warning if the variable is unset or could be replaced |
| The host of its public URL, which is then allowed only while that URL names it | Warning |
| The address that its LoadBalancer asks for | Warning |
| A `name.namespace.svc` of its Service that another object uses | Warning |

Entries are compared exactly, so one with a port, a scheme or a wildcard matches nothing. That is a
warning too.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: paperclip
  labels: {app: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - {name: PAPERCLIP_ALLOWED_HOSTNAMES, value: paperclip.default.svc}
---
apiVersion: v1
kind: Service
metadata: {name: paperclip}
spec:
  selector: {app: paperclip}
  ports: [{port: 3100}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paperclip}
spec:
  hostnames: [agents.example.com]
  rules: [{backendRefs: [{name: paperclip, port: 3100}]}]
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: paperclip
  labels: {app: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - {name: PAPERCLIP_ALLOWED_HOSTNAMES, value: "paperclip.default.svc,agents.example.com"}
---
apiVersion: v1
kind: Service
metadata: {name: paperclip}
spec:
  selector: {app: paperclip}
  ports: [{port: 3100}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: paperclip}
spec:
  hostnames: [agents.example.com]
  rules: [{backendRefs: [{name: paperclip, port: 3100}]}]
```

## Known limits

A list that comes from a Secret is not read. Wildcard hosts, and routes that reach Paperclip through
a proxy in its own pod, are not judged.
"""

from collections.abc import Hashable, Iterable, Iterator

from ..kube import Grouping, Resource, kinds, lazy_pattern
from ..kube.network import servers
from ..kube.network.load_balancers import requested_addresses
from ..kube.pods.environment import State
from ..kube.pods.references import service_hosts
from ..rule import Problem, Problems, error_if_whole, rule, warning

LIST = servers.ALLOWED_HOSTS
EXPOSURE = "PAPERCLIP_DEPLOYMENT_EXPOSURE"

_NEVER_MATCHES = lazy_pattern(r"[/*]|^[^:]*:\d*$|\]:")


@rule(*servers.SERVERS)
@servers.for_each_paperclip
def check(server: servers.Server) -> Problems:
    exposure, listed = server.variables[EXPOSURE], servers.allowed_hosts(server)
    if exposure.is_set and exposure.presumed in (None, "public"):
        return
    if listed.presumed is None and not listed.is_unset:
        return
    entries = {entry.lower().strip("[]") for entry in servers.split_list(listed.presumed)}
    if any(map(_NEVER_MATCHES.search, entries)):
        message = f"has an entry in {LIST} with a port, a scheme or a wildcard: it matches nothing."
        yield warning(message, "List bare host names and addresses.", listed.at)
    url = servers.public_url(server)
    if url.is_set and url.presumed is None:
        return  # The URL's host is allowed too, and could be any of the hosts below.
    own = servers.host_of(url.presumed)
    allowed = entries | servers.LOOPBACK
    if own and own not in allowed and not servers.is_blank(listed):
        yield warning(
            f"leaves the host of its public URL out of {LIST}: that host will get 403 as soon as "
            "the URL changes.",
            f"Add it to {LIST}.",
            listed.at,
            from_absence=True,
        )
    allowed.add(own or "")
    settled = listed.value and {url.state, exposure.state} <= {State.KNOWN, State.UNSET}
    for host, user, is_routed in _hosts(server):
        if host not in allowed:
            allowed.add(host)
            is_certain = settled and is_routed
            yield Problem(
                error_if_whole(server.index, server.workload, user) if is_certain else "warning",
                f"does not list {host} in {LIST}, though {user.label} uses it: Paperclip "
                f"{'will' if settled else 'may'} answer those requests with 403.",
                f"Add {host} to {LIST}, and keep the names that are there.",
                listed.at or server.container,
                from_absence=not is_certain,
            )


def _hosts(server: servers.Server) -> Iterator[tuple[str, Resource, bool]]:
    """Yields each host name of the server, the object that uses it, and whether it is a route."""
    yield from ((host, each.route, True) for each in server.routes for host in each.hosts)
    for service in server.services:
        yield from ((str(address), service, False) for address in requested_addresses(service))
        key = service.namespace, service.name
        for caller in (it for grouping in _CALLERS for it in server.index.lookup(grouping, key)):
            named = (it.host for it in service_hosts(caller) if (it.namespace, it.name) == key)
            yield from ((host, caller, False) for host in named)


def _called(resource: Resource) -> Iterable[Hashable]:
    return [(each.namespace, each.name) for each in service_hosts(resource)]


_CALLERS = [Grouping(kind, _called) for kind in (kinds.CONFIG_MAP, *kinds.WORKLOADS)]
