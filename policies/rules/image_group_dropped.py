"""A container must stay in the group that its image's folders belong to.

## What happens

Some images run under any uid by making their folders writable to one group. Bitnami's PostgreSQL
does so for group 0, which a container is in until `runAsGroup` takes it out. It then fails at every
start with `postgresql.conf: Permission denied`.

[The image facts](../images.md) give the `group`, and the folders as `groupWrites`. These pass:

- no `runAsGroup`, or the image's group as `runAsGroup`, `fsGroup` or one of `supplementalGroups`;
- a container that starts as root;
- a writable volume at or above each of those folders, as Bitnami's later charts mount;
- a client or a job on the same image, which does not write there.

The restricted Pod Security level allows group 0.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 1001, runAsGroup: 1001}
  containers:
    - {name: postgresql, image: "bitnamilegacy/postgresql:16.2.0"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 1001, runAsGroup: 0}
  containers:
    - {name: postgresql, image: "bitnamilegacy/postgresql:16.2.0"}
```

## Known limits

- A rebuild that keeps the image's name but changes the folders' owner needs `groupWrites: []` in
  the policy config.
- OpenShift adds group 0 to every container. Turn the rule off there.
"""

from ..kube.pods.mounts import holding
from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule


@container_rule
def check(process: Process) -> Problems:
    group = process.facts.group
    if group is None or not (stated := process.security("runAsGroup")):
        return
    if process.uid == 0 or not process.serves:
        return
    pod = process.workload.pod["securityContext"]
    groups = [stated, pod["fsGroup"], *pod["supplementalGroups"]]
    if any(each.integer(0) == group for each in groups if each):
        return
    for folder in process.facts.group_writes or ():
        mount = holding(folder, process.mounts)
        if not (mount and mount.is_writable):
            yield Problem(
                "error",
                f"sets runAsGroup for container {process.name}, which takes it out of group "
                f"{group}. Only that group may write to {folder} in its image, so every start "
                "will fail with Permission denied.",
                f"Set runAsGroup to {group}, or mount an emptyDir at each of "
                f"{', '.join(process.facts.group_writes or ())}.",
                stated,
            )
            return
