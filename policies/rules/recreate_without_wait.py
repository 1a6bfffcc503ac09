"""A Recreate Deployment must tell Pulumi to wait for its new pods.

## What happens

Under Recreate, the new ReplicaSet is made only once the old pods are gone. Until then Pulumi's
Kubernetes provider takes the old one, scaled to zero, for the finished rollout. `pulumi up` exits 0
while the application is down, even if the new pods can never start.

The annotation `pulumi.com/waitFor` replaces that wait. It needs two conditions: that the pods are
new, and that they are ready.

| Annotations | Result |
|---|---|
| `updatedReplicas`, with `availableReplicas`, `readyReplicas` or `condition=Available` | Passes |
| No `waitFor` | The provider's own wait ends early |
| `pulumi.com/skipAwait: "true"` | Nothing is awaited, whatever `waitFor` says |
| Only a condition on readiness, or on `Progressing` | The old pods can still satisfy it |
| Only `updatedReplicas` | It holds as soon as the new pods exist |
| A count other than `replicas` | It holds too early, or never |

All are warnings. A Deployment with zero replicas has no pod to wait for, and passes.

The rule runs under CrossGuard, and where `stackctl` is given a stack. It is silent on plain
manifests, which other tools apply.

## Bad example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy: {type: Recreate}
```

## Good example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wiki
  annotations:
    pulumi.com/waitFor: '["jsonpath={.status.updatedReplicas}=1", "jsonpath={.status.availableReplicas}=1"]'
spec:
  strategy: {type: Recreate}
```

## Known limits

- Only the conditions in the table are understood. Waive the rule for another wait that works, and
  where you skip the wait on purpose.
- If `replicas` is not known yet, any count above zero passes. An autoscaler is not looked at.
"""  # noqa: E501

import json

from ..kube import UNKNOWN, Index, Unreadable, Workload, kinds, lazy_pattern
from ..rule import Problems, pulumi_rule, undecided, warning

WAIT_FOR = "pulumi.com/waitFor"
SKIP_AWAIT = "pulumi.com/skipAwait"

_COUNT = lazy_pattern(r"jsonpath=\{\s*\$?\.status\.(\w+)\s*\}(?:=(0|[1-9][0-9]{0,9}))?")
_AVAILABLE = ("condition=Available", "condition=Available=True")
_OUTCOME = "`pulumi up` can succeed while the application is down"


@pulumi_rule(kinds.DEPLOYMENT)
def check(workload: Workload, index: Index) -> Problems:
    spec, annotations = workload["spec"], workload["metadata"]["annotations"]
    if spec["strategy"]["type"].text() != "Recreate":
        return
    replicas = None if spec["replicas"].value is UNKNOWN else spec["replicas"].integer(1)
    if replicas == 0:
        return
    counts = [
        f"jsonpath={{.status.{field}}}={replicas or 'REPLICAS'}"
        for field in ("updatedReplicas", "availableReplicas")
    ]
    fix = f"Set the annotation {WAIT_FOR} to '{json.dumps(counts)}'."
    try:
        is_skipped = annotations[SKIP_AWAIT].text() == "true"
        wait = "" if is_skipped else annotations[WAIT_FOR].text()
    except Unreadable as error:
        yield undecided(error, "uses Recreate, and may not be waited for", fix)
        return
    if is_skipped:
        message = f"uses Recreate, and {SKIP_AWAIT} turns off every wait. {_OUTCOME}."
        yield warning(message, f"Remove {SKIP_AWAIT}. {fix}", annotations[SKIP_AWAIT])
    elif not wait:
        message = f"uses Recreate, and Pulumi does not wait for such a rollout. {_OUTCOME}."
        yield warning(message, fix, spec["strategy"])
    elif gap := _gap(_conditions(wait), replicas):
        message = f"uses Recreate, and its {WAIT_FOR} {gap}."
        yield warning(message, fix, annotations[WAIT_FOR])


def _conditions(annotation: str) -> list[str]:
    """Parses the annotation as the provider does: a JSON list of texts, or else one condition."""
    try:
        listed = json.loads(annotation)
    except (ValueError, RecursionError):
        return [annotation]
    is_list = isinstance(listed, list) and all(isinstance(each, str) for each in listed)
    return listed if is_list else [annotation]


def _gap(conditions: list[str], replicas: int | None) -> str | None:
    """Returns why these conditions do not show that all the new pods are ready, or else None."""
    is_new, is_ready = False, any(each in _AVAILABLE for each in conditions)
    for match in filter(None, map(_COUNT.fullmatch, conditions)):
        field, count = match.groups()
        if field not in ("updatedReplicas", "availableReplicas", "readyReplicas"):
            continue
        if count == "0" or (count and replicas and int(count) != replicas):
            return f"expects a count of {field} other than spec.replicas"
        if field == "updatedReplicas":
            is_new = True  # One new pod is enough: Recreate makes none while an old one is left.
        elif count or replicas == 1:  # With no count, one ready pod satisfies it.
            is_ready = True
    if not is_new:
        return f"does not ask for updatedReplicas, so the old pods may satisfy it. {_OUTCOME}"
    return None if is_ready else f"does not ask that all the new pods are ready. {_OUTCOME}"
