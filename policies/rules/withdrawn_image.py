"""An image must still be there to pull.

## What happens

Pods run on from the nodes' caches, so nothing shows until one moves to another node and stays in
`ImagePullBackOff`. Bitnami took its versioned tags off Docker Hub in 2025. Every container counts:
it is easy to fix the database and forget its exporter, or an init container.

A tag is an error. `latest` and digests are warnings, as some of them remain.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: metrics}
spec:
  containers:
    - {name: exporter, image: "bitnami/postgres-exporter:0.15.0"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: metrics}
spec:
  containers:
    - {name: exporter, image: "bitnamilegacy/postgres-exporter:0.15.0"}
```

## Known limits

- No registry is asked. The rule knows what [the image facts](../images.md) mark as `withdrawn`.
- Another registry may hold a copy, so an image pulled through one passes. If your nodes redirect
  Docker Hub to such a copy, set `withdrawn: false` in the policy config.
"""

from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule


@container_rule
def check(process: Process) -> Problems:
    container = process.container
    if not process.facts.withdrawn or container["imagePullPolicy"].text() == "Never":
        return
    image = container.image
    is_gone = not image.digest and image.tag not in (None, "latest")
    yield Problem(
        "error" if is_gone else "warning",
        f"runs container {process.name} from {image.repository}, which its publisher has "
        f"withdrawn. A node that has not cached it {'will' if is_gone else 'may'} fail to pull it.",
        f"Use {process.facts.replacement or 'another image, or a copy in your own registry'}.",
        container["image"],
    )
