"""A name must point at something that exists.

## What happens

| Missing | Result |
|---|---|
| ServiceAccount | No pod is created |
| PersistentVolumeClaim | The pod stays `Pending` |
| ConfigMap or Secret, without `optional: true` | `ContainerCreating` or `CreateContainerConfigError` |
| Service behind a route | Requests get 404 or 503 |
| Service written as `name.namespace.svc` in a variable, an argument or a ConfigMap | The name does not resolve |

A running pod notices nothing, so the failure shows at the next restart, long after the change.

This is a warning, as the object may be made elsewhere. It is given only where the checked objects
seem to describe the namespace: they hold another object of that kind there or the Namespace
itself. For Secrets and Services, which are often made out of view, the Namespace is not enough.

## Bad example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: wiki-settings}
---
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      envFrom: [{configMapRef: {name: wiki-config}}]
```

## Good example

```yaml
apiVersion: v1
kind: ConfigMap
metadata: {name: wiki-settings}
---
apiVersion: v1
kind: Pod
metadata: {name: wiki}
spec:
  containers:
    - name: wiki
      envFrom: [{configMapRef: {name: wiki-settings}}]
```

## Known limits

- These count as present: what an ExternalSecret, SealedSecret, Certificate, claim template or
  Kustomize generator makes, names that start with that of a Flux HelmRelease or a CloudNativePG
  Cluster, and a namesake where one of the two states no namespace. List anything else under
  `existing` in the policy config.
- Pull secrets, a route's TLS Secret, and Service names without `.svc` are not followed.
"""  # noqa: E501

from collections.abc import Hashable, Iterable, Iterator
from itertools import accumulate

from ..kube import UNKNOWN, Field, Grouping, Index, Resource, Workload, kinds
from ..kube.network.routes import ROUTES, backends
from ..kube.pods.claims import claim_templates
from ..kube.pods.contents import contents, target_name
from ..kube.pods.references import pod_references, service_hosts
from ..rule import Problems, stack_rule, warning

_RESULTS = {
    kinds.SERVICE_ACCOUNT: "no pod will be created",
    kinds.CLAIM: "the pod will stay Pending",
    kinds.CONFIG_MAP: "the pod will not start",
    kinds.SECRET: "the pod will not start",
    kinds.SERVICE: "requests to it will fail",
}
_BUILT_IN = {
    (kinds.SERVICE_ACCOUNT, "default"),
    (kinds.CONFIG_MAP, "kube-root-ca.crt"),
    (kinds.CONFIG_MAP, "openshift-service-ca.crt"),
    (kinds.SERVICE, "kubernetes"),
    (kinds.SERVICE, "kube-dns"),
}
_OPERATOR_KINDS = ("HelmRelease.helm.toolkit.fluxcd.io", "Cluster.postgresql.cnpg.io")
_MAX_NAME_LENGTH = 253


@stack_rule(*kinds.WORKLOADS, *ROUTES, kinds.CONFIG_MAP)
def check(resource: Resource, index: Index) -> Problems:
    seen = set()
    for kind, name, namespace, at in _references(resource):
        if (kind, name, namespace) in seen:
            continue
        seen.add((kind, name, namespace))
        if (
            not index.named(kind, name, namespace)
            and _is_described(kind, namespace, index)
            and not _is_provided(kind, name, namespace, index)
            and not _may_exist(kind, name, resource, index)
        ):
            shown = name if namespace == resource.namespace else f"{namespace}/{name}"
            can_do_without = kind in (kinds.CONFIG_MAP, kinds.SECRET)
            yield warning(
                f"needs {kind} {shown}, which none of the checked objects provides. Unless it is "
                f"made elsewhere, {_RESULTS[kind]}.",
                f"Correct the name, {'set optional: true, ' if can_do_without else ''}add the "
                "object, or list it under `existing` in the policy config.",
                at,
            )


def _references(resource: Resource) -> Iterator[tuple[str, str, str, Field]]:
    if resource.qualified_kind in ROUTES:
        yield from ((kinds.SERVICE, it.service, it.namespace, it.at) for it in backends(resource))
        return
    yield from ((kinds.SERVICE, it.name, it.namespace, it.at) for it in service_hosts(resource))
    if isinstance(resource, Workload) and resource.namespace is not UNKNOWN:
        for each in pod_references(resource):
            if not each.optional and not _is_replaced(each.at, resource):
                yield each.kind, each.name, resource.namespace, each.at


def _is_replaced(source: Field, workload: Workload) -> bool:
    """Returns whether a StatefulSet's claim template of the same name replaces this volume."""
    if workload.qualified_kind != kinds.STATEFUL_SET or source.path[-3] != "volumes":
        return False
    volume = workload.pod["volumes"].value[source.path[-2]]
    return volume.get("name") in claim_templates(workload)


def _is_described(kind: str, namespace: str, index: Index) -> bool:
    """Returns whether the checked objects seem to include all of this kind in the namespace."""
    if index.in_namespace(kind, namespace):
        return True
    if kind == kinds.SECRET:  # Secrets are often kept apart, encrypted.
        return bool(index.in_namespace(kinds.EXTERNAL_SECRET, namespace))
    return kind != kinds.SERVICE and bool(index.named(kinds.NAMESPACE, namespace))


def _is_provided(kind: str, name: str, namespace: str, index: Index) -> bool:
    if (kind, name) in _BUILT_IN:
        return True
    if kind in (kinds.CONFIG_MAP, kinds.SECRET) and contents(kind, name, namespace, index).makers:
        return True
    if kind == kinds.CLAIM and index.lookup(_BY_CLAIM, (namespace, name.rpartition("-")[0])):
        return True
    prefixes = accumulate(name[:_MAX_NAME_LENGTH].split("-"), "{}-{}".format)
    return any(index.named(owner, it, namespace) for it in prefixes for owner in _OPERATOR_KINDS)


def _may_exist(kind: str, name: str, user: Resource, index: Index) -> bool:
    """Returns whether an object may match once a missing namespace or unknown name is filled in."""
    for grouping in _BY_NAME_ALONE[kind]:
        keys = [UNKNOWN, (name, False), *([] if user.stated_namespace else [(name, True)])]
        if any(index.lookup(grouping, key) for key in keys):
            return True
    return False


def _name_alone(resource: Resource) -> Iterable[Hashable]:
    is_external = resource.qualified_kind == kinds.EXTERNAL_SECRET
    name = target_name(resource) if is_external else resource["metadata"]["name"].text()
    return [(name, resource.stated_namespace is not None)]


def _claim_stems(stateful_set: Resource) -> Iterable[Hashable]:
    templates = claim_templates(stateful_set)
    return [(stateful_set.namespace, f"{name}-{stateful_set.name}") for name in templates]


_BY_CLAIM = Grouping(kinds.STATEFUL_SET, _claim_stems)
_BY_NAME_ALONE = {kind: [Grouping(kind, _name_alone)] for kind in _RESULTS}
_BY_NAME_ALONE[kinds.SECRET].append(Grouping(kinds.EXTERNAL_SECRET, _name_alone))
