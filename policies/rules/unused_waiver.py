"""A waiver that matches no finding should be removed.

## What happens

The problem was fixed but its waiver stayed. If the problem comes back, the waiver lets it through.

## Bad example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  annotations:
    waiver.agent-stack/rwo-rolling-update: First of two steps towards Recreate.
spec:
  strategy: {type: Recreate}
```

## Good example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
spec:
  strategy: {type: Recreate}
```

## Known limits

A waiver is left alone if its rule is off or could not finish. One that looks unused in a partial
set of manifests may be needed in the whole.
"""

from ..kube import Resource
from ..rule import Outcome, Problems, review, warning
from ..waivers import WAIVER_PREFIX, waivers


@review
def check(resource: Resource, outcome: Outcome) -> Problems:
    for rule_id, reason in waivers(resource).items():
        is_valid = reason and rule_id in outcome.rule_ids
        has_run = rule_id not in outcome.disabled and rule_id not in outcome.stopped
        if is_valid and has_run and rule_id not in outcome.fired:
            yield warning(
                f"waives {rule_id}, which finds nothing on it.",
                f"Remove the annotation {WAIVER_PREFIX}{rule_id}.",
                resource["metadata"]["annotations"][WAIVER_PREFIX + rule_id],
                from_absence=True,
            )
