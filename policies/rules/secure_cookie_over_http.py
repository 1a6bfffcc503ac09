"""An application whose cookie needs HTTPS should not also be offered at a plain address.

## What happens

With an `https://` public URL, Paperclip marks its session cookie `Secure` on every host. Ruflo does
so unless `COOKIE_SECURE` is `false`. A browser drops such a cookie on plain HTTP. So the route
works, but at a LoadBalancer's address or a node port Paperclip returns to its login page, and Ruflo
answers 403 for a user's own conversation.

This is a warning, because programs that send an API key can still use that address.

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
  type: LoadBalancer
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

A server with no route among the objects is not judged. A load balancer is taken to end TLS if its
port is 443 or an annotation of the Service names a certificate. A NodePort is not reported if an
AWS or Google Ingress may need it.
"""

from ..kube import Field, Index, Resource, Workload, lazy_pattern, skip_unknown
from ..kube.network import servers
from ..kube.network.routes import uses_node_ports
from ..rule import Problems, stack_rule, warning

_NAMES_A_CERTIFICATE = lazy_pattern(r"ssl-cert|certificate|tls-secret")


@stack_rule(*servers.SERVERS)
def check(workload: Workload, index: Index) -> Problems:
    for server in servers.paperclip_servers(workload, index):
        with skip_unknown:
            url = servers.public_url(server)
            if (url.presumed or "").strip().lower().startswith("https://"):
                yield from _plain_addresses(server, url.at, "waive this if only programs use it")
    for server in servers.ruflo_servers(workload, index):
        with skip_unknown:
            if _ruflo_needs_secure_cookie(server):
                way_out = "set COOKIE_SECURE to false and COOKIE_SAMESITE to lax"
                yield from _plain_addresses(server, server.variables["COOKIE_SECURE"].at, way_out)


def _ruflo_needs_secure_cookie(server: servers.Server) -> bool:
    secure, insecure = (server.variables[it] for it in ("COOKIE_SECURE", "ALLOW_INSECURE_COOKIES"))
    if not servers.is_blank(secure):
        return secure.presumed == "true"
    return insecure.is_unset or insecure.presumed not in (None, "true")


def _plain_addresses(server: servers.Server, at: Field | None, way_out: str) -> Problems:
    for service, ports in server.services.items():
        if server.routes and _is_plain_address(service, ports, server):
            yield warning(
                f"sets a Secure cookie, but {service.label} also offers it over plain HTTP: "
                "browsers cannot log in at that address.",
                f"Make that Service a ClusterIP and use the route, or {way_out}.",
                at or server.container,
            )


def _is_plain_address(service: Resource, ports: list[Field], server: servers.Server) -> bool:
    kind = service["spec"]["type"].text()
    if kind == "LoadBalancer":
        has_certificate = any(_NAMES_A_CERTIFICATE.search(str(it)) for it in service.annotations)
        return not has_certificate and any(port["port"].value != 443 for port in ports)
    if kind == "NodePort":
        return not any(uses_node_ports(each.route) for each in server.routes)
    return bool(service["spec"]["externalIPs"].texts())
