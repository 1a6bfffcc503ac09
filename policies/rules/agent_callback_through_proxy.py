"""Paperclip's agents must call it directly, not through its route.

## What happens

Agents run inside Paperclip's pod and call its API at `PAPERCLIP_API_URL`, which defaults to the
public URL. If a route serves that host, each call leaves the pod and comes back through the proxy.
With single sign-on in front, agents get the login page: the UI works, and every run fails.

This is a warning, as a route without a login lets the calls through.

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
        - {name: PAPERCLIP_PUBLIC_URL, value: "https://agents.example.com"}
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
        - {name: PAPERCLIP_PUBLIC_URL, value: "https://agents.example.com"}
        - {name: PAPERCLIP_API_URL, value: "http://127.0.0.1:3100"}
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

Agents that run outside the pod do need the route. Waive the rule for those.
"""

from ..kube.network import servers
from ..rule import Problems, stack_rule, warning


@stack_rule(*servers.SERVERS)
@servers.for_each_paperclip
def check(server: servers.Server) -> Problems:
    callback = server.variables["PAPERCLIP_API_URL"]
    if servers.is_blank(callback):
        callback = servers.public_url(server)
    host = servers.host_of(callback.presumed)
    if through := next((each for each in server.routes if host in each.hosts), None):
        yield warning(
            f"has its agents call back through {through.route.label}: if that asks for a "
            "login, every agent's API call will fail.",
            "Set PAPERCLIP_API_URL to its own port on loopback: http://127.0.0.1:3100.",
            callback.at,
        )
