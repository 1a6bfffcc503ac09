"""An application's state must be on a volume that outlives the pod.

## What happens

Everything works until the pod is replaced, and then the application starts empty. Each of the
image's `statePaths` in [the image facts](../images.md) needs a writable, lasting volume at or above
it, in the same container. An `emptyDir` is not one. A `DATABASE_URL` proves nothing: Ruflo's server
ignores it, and Paperclip keeps keys, uploads and workspaces on disk all the same.

| The image's `persistence` | With no such volume |
|---|---|
| `required`: Paperclip, Ruflo | error |
| `usual`: databases, Grafana, Home Assistant | warning, as a throwaway one may be meant |
| `optional`: Redis | warning only if the container mounts a claim somewhere else, and its `workingDir` is not there |

Two mistakes with the official PostgreSQL image look right and are not. Up to 17, a volume at
`/var/lib/postgresql` is covered by the image's own `VOLUME` below it (a warning). Version 18 refuses
to start with one at `/var/lib/postgresql/data` (an error).

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:864f1e3
      volumeMounts: [{name: data, mountPath: /workspace}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: ruflo}}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ruflo}
spec:
  containers:
    - name: ruflo
      image: ghcr.io/derio-net/ruflo-server:864f1e3
      volumeMounts: [{name: data, mountPath: /app/db}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: ruflo}}
```

## Known limits

- Jobs, init containers, clients and scripts that cannot be read are left alone.
- A command line that names a lasting mount, as `--datadir=/data` does, is taken to move the state
  there. A config file that moves it is not seen.
- `hostPath`, NFS and inline CSI volumes count as lasting.
"""  # noqa: E501

import re

from ..kube.pods.mounts import holding, is_within
from ..kube.pods.process import Process
from ..kube.pods.state import StatePath, state_paths
from ..rule import Problem, Problems, container_rule, warning

_LOST = "lost when the pod is replaced"


@container_rule
def check(process: Process) -> Problems:
    for state in state_paths(process):
        if problem := _problem_with(state, process):
            yield problem._replace(from_absence=process.may_gain_variables)


def _problem_with(state: StatePath, process: Process) -> Problem | None:
    facts = process.facts
    lasting = [mount for mount in process.mounts if mount.keeps_writes]
    keeps = f"keeps the state of container {process.name} in {state.label}"
    fix = f"Mount a writable claim at or above {state.label}."
    at = process.container["volumeMounts"]
    if state.path is None:
        if lasting:
            return None
    elif (holder := holding(state.path, process.mounts)) and holder.keeps_writes:
        for own in facts.volumes or ():
            if is_within(state.path, own) and not is_within(holder.path, own):
                message = (
                    f"{keeps}, where the image's own VOLUME at {own} covers volume "
                    f"{holder.volume}. On most runtimes the state is {_LOST}."
                )
                return warning(message, f"Mount it at {own}.", holder.at)
        return None
    if any(_is_named(mount.path, process) for mount in lasting):
        return None
    for mount in lasting:
        if mount.path in (facts.refused_mounts or ()) and not state.variable:
            message = f"{keeps}. This version will not start with a volume at {mount.path}."
            return Problem("error" if state.is_settled else "warning", message, fix, mount.at)
    if facts.persistence == "optional" and not _has_misplaced_claim(process):
        return None
    if state.path and any(is_within(mount.path, state.path) for mount in lasting):
        message = f"{keeps}, only part of which is on a lasting volume. The rest is {_LOST}."
        return warning(message, fix, at)
    is_certain = facts.persistence == "required" and (state.is_settled or not lasting)
    message = f"{keeps}, which is on no lasting, writable volume. It will be {_LOST}."
    return Problem("error" if is_certain else "warning", message, fix, at)


def _has_misplaced_claim(process: Process) -> bool:
    """Returns whether it mounts a claim, so means to keep state, but works outside every volume."""
    working_mount = holding(process.container["workingDir"].text(), process.mounts)
    if working_mount and working_mount.keeps_writes:
        return False
    return any(mount.is_claim and mount.keeps_writes for mount in process.mounts)


def _is_named(path: str, process: Process) -> bool:
    """Returns whether the container's command line names this path."""
    pattern = rf"(?<![\w/.]){re.escape(path)}(?![\w.-])"
    return any(path in word and re.search(pattern, word) for word in process.argv)
