"""A memory limit should not be under the one that the image is known to need.

## What happens

The container starts and looks healthy, and is killed with `OOMKilled` once it has real work. On
cgroup v2 the kernel kills every process in it at once, so one of Paperclip's agents takes the
server and all other runs with it.

The floor is the image's `memoryFloor` in [the image facts](../images.md): the limit at which the
kills stopped. That is no minimum, so this is a warning.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: sync}
spec:
  containers:
    - name: electric
      image: electricsql/electric:1.4.13
      resources: {limits: {memory: 128Mi}}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: sync}
spec:
  containers:
    - name: electric
      image: electricsql/electric:1.4.13
      resources: {limits: {memory: 256Mi}}
```

## Known limits

- Only a repeat can be caught: nothing predicts an image's first kill.
- A light load may fit in less. Set a `memoryFloor` of your own in the policy config.
- Jobs, init containers and clients on the same image are left alone, and so is a limit that a
  LimitRange adds.
"""

from ..kube import Field
from ..kube.pods.process import Process
from ..kube.quantity import quantity
from ..rule import Problems, container_rule, warning


@container_rule
def check(process: Process) -> Problems:
    floor = process.facts.memory_floor
    if not (floor and process.serves):
        return
    own = process.container["resources"]["limits"]["memory"]
    for limit in (own, process.workload.pod["resources"]["limits"]["memory"]):
        # A limit of 0 is no limit.
        if limit and 0 < quantity(limit) < quantity(Field(floor, (), {})):
            yield warning(
                f"limits container {process.name} to less than the {floor} of memory that its "
                "image is known to need, so it may be OOM-killed under load.",
                f"Raise limits.memory to {floor}, or record a lower memoryFloor in the policy "
                "config.",
                limit,
            )
            return
