"""A claim cannot be made smaller than the live one.

## What happens

Volumes only grow. The API server refuses a smaller request, and that stops the update. Deleting
the claim to get past it deletes the data.

| The live size comes from | Level |
|---|---|
| The request of the same claim under `existing` in the config | Error |
| Only `status.capacity`, there or on the claim itself, and it is 1Gi or more above the request | Warning: a volume may be larger than what was asked for |

A request may come down to just above `status.capacity`, which is how to back out of an expansion
that failed. That passes.

## Bad example

```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: wiki}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Gi}}
status:
  capacity: {storage: 20Gi}
```

## Good example

```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: wiki}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
status:
  capacity: {storage: 20Gi}
```

## Known limits

No cluster is asked, so a claim with no status and no entry under `existing` is not judged. Nor are
a StatefulSet's claim templates, which cannot be changed at all.
"""  # noqa: E501

from ..kube import Field, Index, Resource, as_written, kinds, live_versions
from ..kube.quantity import quantity
from ..rule import Problem, Problems, error_if_whole, rule, warning

_ROUNDING = 2**30  # many drivers round a request up to a whole Gi
_FIX = "Ask for the live size or more. To shrink, copy the data to a new claim."


@rule(kinds.CLAIM)
def check(claim: Resource, index: Index) -> Problems:
    live = next(iter(live_versions(claim, index)), None)
    capacity = _capacity(live or as_written(claim))
    request = _request(claim)
    if not (live or capacity) or not request:
        return
    size = quantity(request)
    if capacity and size > quantity(capacity):
        return
    if live and _request(live):
        if size < quantity(_request(live)):
            message = "asks for less storage than the live claim: the API server will refuse it."
            yield Problem(error_if_whole(index, claim), message, _FIX, request)
    elif capacity and quantity(capacity) - size >= _ROUNDING and not _is_static(claim):
        message = (
            "asks for less storage than its live volume has. If the live claim asked for more, "
            "the API server will refuse the change."
        )
        yield warning(message, _FIX, request)


def _request(claim: Resource) -> Field:
    return claim["spec"]["resources"]["requests"]["storage"]


def _capacity(claim: Resource) -> Field:
    return claim["status"]["capacity"]["storage"]


def _is_static(claim: Resource) -> bool:
    """Returns whether the claim binds to a volume made by hand, which may be of any size."""
    return bool(claim["spec"]["storageClassName"].value == "")
