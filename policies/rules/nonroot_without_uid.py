"""`runAsNonRoot` needs a numeric user other than 0.

## What happens

The kubelet does not read the image's `/etc/passwd`. If the image runs as root, or names its user
where it could give a number, the container stays in `CreateContainerConfigError`. So does one with
`runAsUser: 0`. The container's `securityContext` overrides the pod's, setting by setting.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ping}
spec:
  securityContext: {runAsNonRoot: true}
  containers:
    - {name: curl, image: "curlimages/curl:8.11.1"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: ping}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 100}
  containers:
    - {name: curl, image: "curlimages/curl:8.11.1"}
```

## Known limits

- An image whose `user` is not in [the image facts](../images.md) passes. Most that are run this way
  have a numeric one.
- OpenShift and some webhooks add a `runAsUser` on admission. Turn the rule off there.
"""

from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule


@container_rule
def check(process: Process) -> Problems:
    required = process.security("runAsNonRoot")
    if not required.flag():
        return
    user, stated = process.facts.user, process.security("runAsUser")
    if process.uid == 0:
        cause = "runAsUser is 0" if stated else "it has no runAsUser and its image runs as root"
    elif user and not user.isdecimal() and not stated:
        cause = f"it has no runAsUser and its image gives its user by name ({user})"
    else:
        return
    yield Problem(
        "error",
        f"sets runAsNonRoot for container {process.name}, but {cause}. The kubelet will refuse "
        "to start it.",
        f"Set runAsUser to {process.facts.uid or 'a uid other than 0'}.",
        stated or required,
    )
