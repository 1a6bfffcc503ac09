"""A pod must meet the Pod Security level that its namespace enforces.

## What happens

The API server accepts a Deployment whose pods break the level, and then refuses each pod. Nothing
starts, and the reason shows only in the ReplicaSet's events.

| Namespace's `enforce` label | Refuses | Level |
|---|---|---|
| `baseline` | Host namespaces, ports and paths, privileged containers, added capabilities, unsafe sysctls, unconfined profiles, probes with a `host` | Error |
| `restricted` | Also root, privilege escalation, kept capabilities, no seccomp profile, most volume types | Error |
| None | What `baseline` does, on clusters that default to it, as Talos does | Warning |

`enforce-version` is honoured. The `audit` and `warn` labels block nothing, and are ignored.

## Bad example

```yaml
apiVersion: v1
kind: Namespace
metadata:
  name: metrics
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: Pod
metadata: {name: exporter, namespace: metrics}
spec:
  hostNetwork: true
  containers:
    - {name: exporter, image: "exporter:1.8"}
```

## Good example

```yaml
apiVersion: v1
kind: Namespace
metadata:
  name: metrics
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: Pod
metadata: {name: exporter, namespace: metrics}
spec:
  hostNetwork: true
  containers:
    - {name: exporter, image: "exporter:1.8"}
```

## Known limits

- Nothing is said unless the Namespace is among the objects or under `existing` in the config.
- Exemptions in the API server's own settings, changes made by webhooks, and pods that an operator
  makes are not seen.
- With no `enforce-version`, the newest standard applies. `hostUsers: false` allows root, as it
  does since Kubernetes 1.35.
- Where overlays disagree on the level, or may add a missing setting, the finding is a warning.
"""  # noqa: E501

from .. import kube
from ..kube import UNKNOWN, Index, Resource, Workload, kinds
from ..kube.pods.pod_security import ENFORCE, LATEST, Violation, violations
from ..rule import Level, Problem, Problems, rule, warning

_VERSION = kube.lazy_pattern(r"v1\.([0-9]{1,3})")


@rule(*kinds.POD_MAKERS)
def check(workload: Workload, index: Index) -> Problems:
    is_admitted = workload.qualified_kind == kinds.POD and workload["status"]["phase"].value
    if workload.namespace is UNKNOWN or is_admitted:
        return
    standards = {_enforced(it) for it in index.named(kinds.NAMESPACE, workload.namespace)}
    labelled = sorted(each for each in standards if each[0])
    if standards and not labelled:
        yield from _under_cluster_default(workload)
    broken = [(it[0], found) for it in labelled if (found := [*violations(workload, *it)])]
    if not broken:
        return
    name, found = broken[0]
    is_final = kube.is_whole(workload, index) or not all(each.is_omission for each in found)
    level: Level = "error" if is_final and len(broken) == len(labelled) else "warning"
    yield Problem(
        level,
        f"breaks the {name} Pod Security level of its namespace, so its pods "
        f"{'will' if level == 'error' else 'may'} be refused. It has {_listing(found)}.",
        f"Change those settings, or relax the Namespace's {ENFORCE} label.",
        found[0].at,
    )


@kube.once_per_object
def _enforced(namespace: Resource) -> tuple[str, int]:
    labels = namespace["metadata"]["labels"]
    pinned = _VERSION.fullmatch(labels[f"{ENFORCE}-version"].text())
    return labels[ENFORCE].text(), int(pinned[1]) if pinned else LATEST


def _under_cluster_default(workload: Workload) -> Problems:
    if workload.namespace != "kube-system" and (found := [*violations(workload, "baseline")]):
        yield warning(
            f"has {_listing(found)}, and its namespace sets no Pod Security level. A cluster that "
            "defaults to baseline, as Talos does, will refuse its pods.",
            f"Label the Namespace {ENFORCE}: privileged.",
            found[0].at,
        )


def _listing(found: list[Violation]) -> str:
    return ", ".join(dict.fromkeys(each.what for each in found))
