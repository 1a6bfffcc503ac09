"""A Deployment with strategy Recreate must have no `rollingUpdate` block.

## What happens

The API server refuses the two together. In the manifest, that is an error.

The block may also be on the live object alone, where the server put it as a default. Server-side
apply, which Pulumi uses, leaves it there, so the switch to Recreate is refused although the
manifest looks clean. That is a warning, given if the live Deployment is under `existing` in the
config and still rolls.

## Bad example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy:
    type: Recreate
    rollingUpdate: {maxSurge: 0}
```

## Good example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy: {type: Recreate}
```

## Known limits

Who owns the live block is not read. The switch goes through if your own earlier apply set both of
its fields, and with a client-side `kubectl apply`, which is Argo CD's default.
"""

from ..kube import Index, Workload, kinds, live_versions
from ..rule import Problem, Problems, rule, warning

_CLEAR = '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'


@rule(kinds.DEPLOYMENT)
def check(workload: Workload, index: Index) -> Problems:
    strategy = workload["spec"]["strategy"]
    if strategy["type"].value != "Recreate":
        return
    if strategy["rollingUpdate"]:
        message = "has strategy Recreate and a rollingUpdate block: the API server will refuse it."
        fix = "Remove spec.strategy.rollingUpdate."
        yield Problem("error", message, fix, strategy["rollingUpdate"])
        return
    live = [each["spec"]["strategy"] for each in live_versions(workload, index)]
    if any(each["rollingUpdate"] or each["type"].text() == "RollingUpdate" for each in live):
        yield warning(
            "switches to Recreate while the live Deployment has a rollingUpdate block. Server-side "
            "apply can leave the block in place, and the API server then refuses the change. "
            "Client-side apply is not affected.",
            f"Clear it first with `kubectl patch deployment` and -p '{_CLEAR}'.",
            strategy,
        )
