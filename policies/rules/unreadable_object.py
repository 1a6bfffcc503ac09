"""An object that could not be checked is reported, never passed in silence.

## What happens

A rule needed a value that is malformed, or that Pulumi will only know during the update. That
rule stops on this object; every other rule and object is still checked. The API server usually
refuses a malformed value. An unknown one is judged again in `pulumi up`, before it is applied.

## Bad example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  template:
    spec:
      containers: {name: wiki, image: "wiki:2"}
```

## Good example

```yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  template:
    spec:
      containers:
        - {name: wiki, image: "wiki:2"}
```

## Known limits

This is no schema validation: only the values that some rule reads are looked at.
"""

from ..kube import Resource, Unreadable
from ..rule import Outcome, Problems, review, warning


@review
def check(resource: Resource, outcome: Outcome) -> Problems:
    if not resource.kind:
        yield warning("has no kind, so it was not checked.", "Set apiVersion and kind.")
    by_cause: dict[str, list[str]] = {}
    for rule_id, error in outcome.stopped.items():
        by_cause.setdefault(_cause(resource, error), []).append(rule_id)
    for cause, rule_ids in by_cause.items():
        error = outcome.stopped[rule_ids[0]]
        message = f"was not fully checked by {', '.join(rule_ids)}: {cause}."
        if not isinstance(error, Unreadable):
            yield warning(message, "Report this as a bug in the rule.")
        elif error.unknown:
            fix = "Give the value literally to have it checked before the update."
            yield warning(message, fix, error.field)
        else:
            yield warning(message, "Correct the value.", error.field)


def _cause(resource: Resource, error: Exception) -> str:
    if not isinstance(error, Unreadable):
        # Only the type: an exception's text could quote a secret.
        return f"the rule failed with {type(error).__name__}"
    if error.field.manifest is resource.manifest:
        return str(error)
    return f"in {Resource(error.field.manifest, '').label}, {error}"
