"""The secret that signs Paperclip's logins must be kept from its agents.

## What happens

Paperclip's agents inherit every variable of the server whose name does not start with `PAPERCLIP_`.
An agent that prints its environment puts `BETTER_AUTH_SECRET` in a run log, and whoever reads that
can sign in as anyone. `PAPERCLIP_AGENT_JWT_SECRET` does the same job and is not passed on. This is
a warning.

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
        - name: BETTER_AUTH_SECRET
          valueFrom: {secretKeyRef: {name: auth, key: secret}}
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
```

## Known limits

This prevents accidents only, as agents share the server's uid. They see `DATABASE_URL` in any case.
"""

from ..kube.network.servers import SERVERS, Server, for_each_paperclip, is_blank
from ..rule import Problems, stack_rule, warning


@stack_rule(*SERVERS)
@for_each_paperclip
def check(server: Server) -> Problems:
    secret = server.variables["BETTER_AUTH_SECRET"]
    if secret.is_set and not is_blank(secret):
        yield warning(
            "sets BETTER_AUTH_SECRET, which every agent inherits: it can end up in a run log.",
            "Supply the same value as PAPERCLIP_AGENT_JWT_SECRET instead.",
            secret.at,
        )
