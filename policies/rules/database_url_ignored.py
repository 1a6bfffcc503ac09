"""Ruflo's chat server must not be given a database that it will not use.

## What happens

ruvocal keeps all its state in a file under `/app/db`, whatever `DATABASE_URL` says. The variable
makes it look as if the data were in PostgreSQL, so the wrong thing gets backed up, and a missing
password Secret can stop a pod that never needed it. This is a warning.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:0ff7014
      env:
        - {name: DATABASE_URL, value: "postgres://ruflo@db/ruflo"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:0ff7014
      env:
        - {name: OPENAI_BASE_URL, value: "http://litellm:4000"}
```

## Known limits

The image is known by its name, `ruflo-server` or `ruvocal`. Whether `/app/db` is on a volume is for
`state-path-not-persisted` to say.
"""

from ..kube import Index, Workload
from ..kube.network.servers import SERVERS, containers_named
from ..kube.pods.environment import Environment
from ..rule import Problems, stack_rule, warning


@stack_rule(*SERVERS)
def check(workload: Workload, index: Index) -> Problems:
    for container in containers_named(workload, "ruflo-server", "ruvocal"):
        url = Environment(workload, container, index)["DATABASE_URL"]
        if url.is_set:
            yield warning(
                f"gives container {container.name} a DATABASE_URL, which ruvocal ignores: its "
                "data will be in /app/db, and not in that database.",
                "Remove the variable, and keep /app/db on a volume that is backed up.",
                url.at,
            )
