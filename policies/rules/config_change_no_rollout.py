"""An edit to a ConfigMap that is read once must restart the pods that read it.

## What happens

Variables are set when a container starts, and a file mounted by `subPath` is never refreshed. An
edit to the ConfigMap leaves the pod template as it was, so nothing rolls out: the deployment
reports success and the old settings stay in force until some later restart. This is a warning.

These pass: a checksum in the template's annotations, labels or variables, a hash at the end of the
ConfigMap's name, `immutable: true`, and the annotations of Reloader or Wave.

## Bad example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: wiki}
data: {THEME: dark}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  template:
    spec:
      containers:
        - name: wiki
          envFrom: [{configMapRef: {name: wiki}}]
```

## Good example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: wiki}
data: {THEME: dark}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  template:
    metadata:
      annotations: {checksum/config: 9c1185a5c5e9fc54}
    spec:
      containers:
        - name: wiki
          envFrom: [{configMapRef: {name: wiki}}]
```

## Known limits

- Not judged: a folder mount, which the process may read again; Secrets, whose values a controller
  may fill; single keys; and a ConfigMap that is not at hand or that several workloads share.
- Any checksum is taken to cover the ConfigMap.
- Pulumi may roll the pods itself by replacing the ConfigMap, which a manifest does not show.
"""

import re
from collections.abc import Hashable, Iterable
from typing import cast

from ..kube import UNKNOWN, Grouping, Index, Resource, Workload, kinds, lazy_pattern, skip_unknown
from ..kube.pods.references import Reference, pod_references
from ..rule import Problems, stack_rule, warning

_ROLLING = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET, kinds.ROLLOUT)
_CHECKSUM = lazy_pattern(r"checksum|hash|sha\d*(?![a-z])|md5|digest|rollme|config.?(rev|ver)", re.I)
_RELOADERS = ("reloader.stakater.com/", "wave.pusher.com/")
# Pulumi's and other hexadecimal suffixes, and Kustomize's.
_HASHED_NAME = lazy_pattern(r"-((?=[a-f]*\d)[0-9a-f]{7,64}|[24-9bcdfghkmt]{10})$")


@stack_rule(*_ROLLING)
def check(workload: Workload, index: Index) -> Problems:
    with skip_unknown:
        read_once = _read_once(workload)
        if not read_once or _restarts_on_change(workload):
            return
        stale = [name for name in read_once if _changes_in_place(name, workload, index)]
        if stale:
            yield warning(
                f"reads ConfigMap {', '.join(stale)} only at start, and its pod template does not "
                "change with it: an edit will have no effect until something restarts the pod.",
                "Put a checksum of the data in an annotation of the pod template, or in the "
                "ConfigMap's name.",
                read_once[stale[0]].at,
            )


def _read_once(workload: Workload) -> dict[str, Reference]:
    return {
        each.name: each
        for each in pod_references(workload)
        if each.kind == kinds.CONFIG_MAP
        and (each.use == "file" or (each.use == "variable" and not each.keys))
    }


def _restarts_on_change(workload: Workload) -> bool:
    metadata = workload.template["metadata"]
    names = [*metadata["annotations"].mapping(), *metadata["labels"].mapping()]
    if any(word in str(key) for key in (*workload.annotations, *names) for word in _RELOADERS):
        return True
    names += [entry["name"].text() for each in workload.containers for entry in each["env"]]
    return any(_CHECKSUM.search(str(name)) for name in names)


def _changes_in_place(name: str, workload: Workload, index: Index) -> bool:
    if workload.namespace is UNKNOWN or _HASHED_NAME.search(name):
        return False
    found = index.named(kinds.CONFIG_MAP, name, workload.namespace)
    if not found or found[0].is_fragment or found[0]["immutable"].flag():
        return False
    return sum(len(index.lookup(each, (workload.namespace, name))) for each in _READERS) == 1


def _config_maps(resource: Resource) -> Iterable[Hashable]:
    return [(resource.namespace, name) for name in _read_once(cast(Workload, resource))]


_READERS = [Grouping(kind, _config_maps) for kind in _ROLLING]
