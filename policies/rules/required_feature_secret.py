"""A Secret for an optional feature must not be able to stop the pod.

## What happens

If one remote key is missing from the store, External Secrets makes no Secret at all, and a pod that
requires it stays in `CreateContainerConfigError`. So a search or mail key that nobody has created
yet takes the whole application down. There are two ways to get there:

- An ExternalSecret annotated `agent-stack/optional: "true"` is read without `optional: true`.
- One ExternalSecret fetches both a key that the pod reads as optional and one that it requires.

Both are warnings, as all is well while the store has every key.

## Bad example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: search
  annotations: {agent-stack/optional: "true"}
spec:
  data: [{secretKey: SEARCH_KEY, remoteRef: {key: SEARCH_KEY}}]
---
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      envFrom: [{secretRef: {name: search}}]
```

## Good example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: search
  annotations: {agent-stack/optional: "true"}
spec:
  data: [{secretKey: SEARCH_KEY, remoteRef: {key: SEARCH_KEY}}]
---
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      envFrom: [{secretRef: {name: search, optional: true}}]
```

## Known limits

Nothing is guessed from names: without the annotation, or an optional reference to one of its keys,
a Secret counts as essential. Login and database Secrets should stay required.
"""

from ..kube import Index, Resource, Workload, kinds
from ..kube.pods.contents import contents, external_secrets
from ..kube.pods.references import Reference, pod_references
from ..rule import Problems, stack_rule, warning

OPTIONAL = "agent-stack/optional"


@stack_rule(*kinds.WORKLOADS)
def check(workload: Workload, index: Index) -> Problems:
    by_secret: dict[str, list[Reference]] = {}
    for reference in pod_references(workload):
        if reference.kind == kinds.SECRET:
            by_secret.setdefault(reference.name, []).append(reference)
    for name, references in by_secret.items():
        required = next((each for each in references if not each.optional), None)
        if not required:
            continue
        held = contents(kinds.SECRET, name, workload.namespace, index)
        if any(maker.annotations.get(OPTIONAL) == "true" for maker in held.makers):
            yield warning(
                f"requires Secret {name}, which is marked {OPTIONAL}: the pod will not start "
                "whenever that Secret is missing.",
                "Set optional: true on every reference to it.",
                required.at,
            )
        elif spare := _optional_keys(references, external_secrets(held)):
            yield warning(
                f"requires Secret {name}, whose ExternalSecret also fetches the optional "
                f"{', '.join(spare)}: if the store lacks that, there is no Secret and no pod.",
                "Move the optional keys to an ExternalSecret of their own.",
                required.at,
            )


def _optional_keys(references: list[Reference], makers: list[Resource]) -> list[str]:
    """Returns the keys that the ExternalSecret fetches by name and the pod treats as optional."""
    optional = {key for each in references if each.optional for key in each.keys}
    optional -= {key for each in references if not each.optional for key in each.keys}
    if not optional:
        return []
    fetched = {entry["secretKey"].text() for maker in makers for entry in maker["spec"]["data"]}
    return sorted(optional & fetched)
