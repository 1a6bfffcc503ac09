"""PostgreSQL needs a data directory of its own, below the root of its volume.

## What happens

| Setting | Outcome | Level |
|---|---|---|
| `PGDATA` is the root of a new volume, and the container is not root | `initdb` cannot change the mode of a folder that belongs to root, whatever `fsGroup` is | error |
| `PGDATA` is the root of any other claim | `initdb` refuses a folder that holds `lost+found`, as every ext4 volume does | warning |
| `fsGroup` without `fsGroupChangePolicy: OnRootMismatch`, and nothing resets the mode at boot | The second start finds the directory group-writable, and PostgreSQL refuses it | warning |

The entrypoints of the official and Bitnami images reset the mode, so the last line is about a
`command` that bypasses them, and about images with `postgres: keepsMode` in
[the image facts](../images.md).

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 999, fsGroup: 999}
  containers:
    - name: postgres
      image: postgres:17.6
      volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: db}}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 999, fsGroup: 999}
  containers:
    - name: postgres
      image: postgres:17.6
      env: [{name: PGDATA, value: /var/lib/postgresql/data/pgdata}]
      volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: db}}
```

## Known limits

- A database that already lives at the root of its volume works. Waive the rule there: changing
  `PGDATA` without moving the files starts an empty database.
- A volume that an init container mounts is taken to be prepared, unless that is known not to be root.
- A `subPath` has no `lost+found`, but the kubelet creates it for root.
"""  # noqa: E501

from posixpath import basename

from ..kube.pods.mounts import Mount, claims_behind, holding, starts_empty
from ..kube.pods.process import Process
from ..kube.pods.state import state_paths
from ..rule import Problem, Problems, container_rule, warning

_SUBFOLDER = (
    "Set PGDATA to a folder below the mount. If a database is there already, move it first."
)


@container_rule
def check(process: Process) -> Problems:
    if not process.facts.postgres:
        return
    for state in state_paths(process)[:1]:
        mount = holding(state.path, process.mounts) if state.path else None
        if mount is None or process.is_prepared_by_root(mount):
            return
        if mount.path == state.path and state.is_settled:
            yield from _at_the_root(process, mount)
        if mount.is_claim and not _resets_mode(process):
            yield from _made_group_writable(process)


def _at_the_root(process: Process, mount: Mount) -> Problems:
    where = (
        f"has the data directory of container {process.name} at the root of volume {mount.volume}"
    )
    if process.is_unprivileged and (mount.is_claim or mount.type == "emptyDir"):
        claims = claims_behind(mount, process.workload, process.index)
        is_new = not mount.is_claim or (claims and all(map(starts_empty, claims)))
        yield Problem(
            "error" if is_new else "warning",
            f"{where}, and the container is not root. On a new volume, initdb will fail to change "
            "the folder's permissions.",
            _SUBFOLDER,
            mount.at,
            from_absence=process.may_gain_variables,
        )
    elif mount.is_claim and not (mount.at["subPath"].text() or mount.at["subPathExpr"].text()):
        message = f"{where}. If a new volume holds lost+found, initdb will refuse it."
        yield warning(message, _SUBFOLDER, mount.at)


def _resets_mode(process: Process) -> bool:
    if process.runs(["chmod"]):
        return True
    entrypoint = map(basename, process.facts.entrypoint or ())
    is_bypassed = process.container["command"].texts() and not process.runs(entrypoint)
    return process.facts.postgres == "resetsMode" and not is_bypassed


def _made_group_writable(process: Process) -> Problems:
    security = process.workload.pod["securityContext"]
    if security["fsGroup"] and security["fsGroupChangePolicy"].text() != "OnRootMismatch":
        yield warning(
            f"lets fsGroup make the data directory of container {process.name} group-writable at "
            "every mount, and nothing resets it. PostgreSQL may refuse its second start.",
            "Set fsGroupChangePolicy to OnRootMismatch, or chmod 700 the directory at boot.",
            security["fsGroup"],
        )
