"""A waiver must name a rule that exists and give a reason.

## What happens

The annotation `waiver.agent-stack/<rule-id>` lets one object pass one rule. With a misspelt id it
would waive nothing while looking as if it did. With no reason, nobody can tell later whether it
is still needed. Either is an error, and the waiver has no effect.

## Bad example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  annotations:
    waiver.agent-stack/rwo-rolling-update: ""
```

## Good example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  annotations:
    waiver.agent-stack/rwo-rolling-update: First of two steps towards Recreate.
spec:
  template:
    spec:
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: wiki}}
```

## Known limits

Any text counts as a reason. This rule cannot itself be waived.
"""

from ..kube import Resource
from ..kube.strict import suggestion
from ..rule import Outcome, Problem, Problems, review
from ..waivers import WAIVER_PREFIX, waivers


@review
def check(resource: Resource, outcome: Outcome) -> Problems:
    for rule_id, reason in waivers(resource).items():
        at = resource["metadata"]["annotations"][WAIVER_PREFIX + rule_id]
        if rule_id not in outcome.rule_ids:
            fix = f"Correct the id: {suggestion(rule_id, outcome.rule_ids)}"
            yield Problem("error", f"waives {rule_id}, which is not a rule.", fix, at)
        elif not reason:
            fix = "Say in the annotation's value why this object is safe."
            yield Problem("error", f"waives {rule_id} without a reason.", fix, at)
