"""Paperclip behind a route must trust that route's proxy.

## What happens

With `TRUST_PROXY` unset, or set to `loopback` alone, Paperclip ignores the forwarded headers of a
proxy in another pod. Every client then appears to have the proxy's address. If the proxy also
changes the `Host` header, writes from any origin but the public URL get 403. This is a warning.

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
        - {name: TRUST_PROXY, value: "loopback,10.244.0.0/16"}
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

The proxy's address is not known, so any network or hop count passes. A service mesh that delivers
requests from loopback needs a waiver.
"""

from ..kube.network.servers import SERVERS, Server, for_each_paperclip, split_list
from ..rule import Problems, stack_rule, warning

_NO_OTHER_POD = {"false", "0", "loopback", "127.0.0.1", "::1"}


@stack_rule(*SERVERS)
@for_each_paperclip
def check(server: Server) -> Problems:
    trusted = server.variables["TRUST_PROXY"]
    is_known = trusted.is_unset or trusted.value is not None
    if is_known and _NO_OTHER_POD.issuperset(split_list(trusted.presumed)) and server.routes:
        yield warning(
            f"is behind {server.routes[0].route.label}, but TRUST_PROXY covers no other "
            "pod: clients will all appear as the proxy, and their writes may get 403.",
            "Add the cluster's pod network to TRUST_PROXY.",
            trusted.at or server.container,
        )
