"""Paperclip's variables must be ones that it can run with.

## What happens

| Setting | Result | Level |
|---|---|---|
| `TRUST_PROXY` with a host name or other text | Exits at start | Error |
| `local_trusted` mode with a `HOST` that is not loopback | Exits at start | Error |
| A master key of the wrong form | Looks healthy, but no secret can be saved | Error |
| Authenticated mode with no signing secret | Exits at start | Warning |
| `public` exposure with no public URL or no `DATABASE_URL` | Exits at start | Warning |

The last two are warnings because a file on its volume can supply what is missing.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - name: PAPERCLIP_AGENT_JWT_SECRET
          valueFrom: {secretKeyRef: {name: auth, key: secret}}
        - {name: TRUST_PROXY, value: traefik}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: paperclip}
spec:
  containers:
    - name: paperclip
      image: ghcr.io/paperclipai/paperclip:sha-d554c47
      env:
        - name: PAPERCLIP_AGENT_JWT_SECRET
          valueFrom: {secretKeyRef: {name: auth, key: secret}}
        - {name: TRUST_PROXY, value: 10.244.0.0/16}
```

## Known limits

This describes v2026.916.1. Values in Secrets are not read, so a master key there is not judged.
"""

from collections.abc import Iterator

from ..kube import is_whole, lazy_pattern
from ..kube.network import servers
from ..kube.pods.environment import Environment, Variable
from ..rule import Problem, Problems, error_if_whole, stack_rule, warning

_SWITCH_OR_HOPS = lazy_pattern(r"true|false|0|[1-9]\d*")
_PEER = lazy_pattern(r"loopback|linklocal|uniquelocal|([\d.]{7,15}|(?=.*:)[\da-fA-F:]+)(/\d{1,3})?")
_MASTER_KEY = lazy_pattern(r"[\da-fA-F]{64}|[-\w+/]{43}=?")
_KEY_BYTES = 32
_EXITS = "Paperclip will exit at start."


@stack_rule(*servers.SERVERS)
@servers.for_each_paperclip
def check(server: servers.Server) -> Problems:
    workload, index = server.workload, server.index
    for variable, message, fix in _invalid_settings(server.variables):
        yield Problem(error_if_whole(index, workload), message, fix, variable.at)
    for missing in _missing_settings(server) if is_whole(workload, index) else ():
        message = f"does not set {missing}: unless a file on its volume does, {_EXITS}"
        yield warning(message, f"Set {missing}.", server.container)


def _invalid_settings(variables: Environment) -> Iterator[tuple[Variable, str, str]]:
    trusted = variables["TRUST_PROXY"]
    is_list = trusted.value and not _SWITCH_OR_HOPS.fullmatch(trusted.value.strip())
    if is_list and not all(map(_PEER.fullmatch, servers.split_list(trusted.presumed))):
        fix = "List addresses, networks, loopback, linklocal or uniquelocal."
        yield trusted, f"has an entry in TRUST_PROXY that is no address or network: {_EXITS}", fix
    mode, host = variables["PAPERCLIP_DEPLOYMENT_MODE"], variables["HOST"].value
    is_open = host in ("0.0.0.0", "::") and variables["PAPERCLIP_BIND"].is_unset
    if mode.value == "local_trusted" and is_open:
        fix = "Set PAPERCLIP_DEPLOYMENT_MODE to authenticated."
        yield mode, f"asks for the mode without a login on every interface: {_EXITS}", fix
    key = variables["PAPERCLIP_SECRETS_MASTER_KEY"]
    text = (key.value or "").strip()
    if (
        text
        and not _MASTER_KEY.fullmatch(text)
        and len(text.encode(errors="replace")) != _KEY_BYTES
    ):
        message = "has a malformed PAPERCLIP_SECRETS_MASTER_KEY: saving any secret will fail."
        yield key, message, "Give 64 hex digits, from a Secret that is never regenerated."


def _missing_settings(server: servers.Server) -> Iterator[str]:
    variables = server.variables
    mode = variables["PAPERCLIP_DEPLOYMENT_MODE"]
    if not mode.is_unset and mode.value != "authenticated":  # which is the image's default
        return
    signing = "PAPERCLIP_AGENT_JWT_SECRET", "BETTER_AUTH_SECRET"
    if all(servers.is_blank(variables[name]) for name in signing):
        yield signing[0]
    if variables["PAPERCLIP_DEPLOYMENT_EXPOSURE"].value == "public":
        if servers.public_url(server).is_unset:
            yield "PAPERCLIP_PUBLIC_URL"
        if servers.is_blank(variables["DATABASE_URL"]):
            yield "DATABASE_URL"
