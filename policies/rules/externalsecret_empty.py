"""An ExternalSecret must fetch something.

## What happens

With neither `data` nor `dataFrom`, the External Secrets webhook refuses the object: `either data or
dataFrom should be specified`. A `template` does not count. The schema allows it, so this usually
shows when the last key is removed, and it stops whatever is applied along with it.

## Bad example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: wiki}
spec:
  secretStoreRef: {name: vault}
  data: []
```

## Good example

```yaml
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: wiki}
spec:
  secretStoreRef: {name: vault}
  dataFrom: [{extract: {key: wiki}}]
```

## Known limits

One that is defined twice, or has no store and neither list, may be a patch and gives a warning.
"""

from ..kube import UNKNOWN, Index, Resource, is_whole, kinds
from ..rule import Problem, Problems, rule


@rule(kinds.EXTERNAL_SECRET, "ClusterExternalSecret.external-secrets.io")
def check(resource: Resource, index: Index) -> Problems:
    spec = resource["spec"]
    if resource.qualified_kind != kinds.EXTERNAL_SECRET:
        spec = spec["externalSecretSpec"]
    lists = spec["data"], spec["dataFrom"]
    if any(each.value is UNKNOWN or list(each) for each in lists):
        return
    may_be_patch = not any(lists) and spec["secretStoreRef"].value is None
    yield Problem(
        "error" if is_whole(resource, index) and not may_be_patch else "warning",
        "has neither data nor dataFrom: External Secrets will refuse it, and make no Secret.",
        "List the keys to fetch, or remove the object.",
        spec["data"],
    )
