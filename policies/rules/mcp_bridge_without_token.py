"""Ruflo's MCP bridge must not be on a Service without a token.

## What happens

The bridge on port 3001 runs tools, shell commands among them, for whoever calls it. Builds from
before July 2026 listen on every interface and ask for no login. Later ones listen on loopback, and
exit if `MCP_BIND_HOST` opens them up without `MCP_AUTH_TOKEN`. So a Service for that port with no
token is either open to every pod or leads nowhere. This is a warning.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: bridge
  labels: {app: bridge}
spec:
  containers:
    - name: bridge
      image: registry.example.com/ruflo/mcp-bridge:3
      env:
        - {name: MCP_BIND_HOST, value: 0.0.0.0}
---
apiVersion: v1
kind: Service
metadata: {name: bridge}
spec:
  selector: {app: bridge}
  ports: [{port: 3001}]
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata:
  name: bridge
  labels: {app: bridge}
spec:
  containers:
    - name: bridge
      image: registry.example.com/ruflo/mcp-bridge:3
      env:
        - {name: MCP_BIND_HOST, value: 0.0.0.0}
        - name: MCP_AUTH_TOKEN
          valueFrom: {secretKeyRef: {name: bridge, key: token}}
---
apiVersion: v1
kind: Service
metadata: {name: bridge}
spec:
  selector: {app: bridge}
  ports: [{port: 3001}]
```

## Known limits

The image must have `ruflo` or `ruvocal` in its name. The older builds ignore the token.
"""

from ..kube import Index, Workload, skip_unknown
from ..kube.network.servers import SERVERS, Server, containers_with, is_blank
from ..rule import Problems, stack_rule, warning

_BRIDGE_PORT = 3001


@stack_rule(*SERVERS)
def check(workload: Workload, index: Index) -> Problems:
    with skip_unknown:
        containers = containers_with(workload, "ruflo", "ruvocal")
        bridges = [Server(workload, each, index, _BRIDGE_PORT) for each in containers]
        if not all(is_blank(each.variables["MCP_AUTH_TOKEN"]) for each in bridges):
            return
        if exposed := next((each for each in bridges if each.services), None):
            yield warning(
                f"has its MCP bridge on {next(iter(exposed.services)).label} with no "
                "MCP_AUTH_TOKEN: any pod can run its tools, unless the bridge refuses to listen.",
                f"Take port {_BRIDGE_PORT} off the Service, or set MCP_AUTH_TOKEN from a Secret.",
                exposed.container,
            )
