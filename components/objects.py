"""Manifests that no setting covers, deployed with a stack as they are written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import pulumi
from pydantic import AfterValidator, PlainSerializer, WithJsonSchema

from .component import Component, holds_data
from .core.credentials import PLAIN_TEXT
from .core.manifests import Manifest, target_of
from .core.outputs import leaves_of
from .core.problems import InvalidSetting, KeyPath, raise_if_any, refuse
from .core.scalars import LABEL, TextPattern
from .core.sdk import built_in_kind
from .core.secret_value import SecretValue
from .core.validation import malformed_fields, unknown_sections
from .site import Site

SECRET_FIELDS = ("stringData", "data")
_IDENTITY: dict[KeyPath, TextPattern] = {
    ("apiVersion",): TextPattern(r"(?:[-.a-z0-9]+/)?v[0-9][a-z0-9]*", "a version, such as apps/v1"),
    ("kind",): TextPattern(r"[A-Z][A-Za-z0-9]*", "a kind, such as ConfigMap"),
    ("metadata", "name"): TextPattern(r"[^\s/%]{1,253}", "the object's name"),
}
# The other objects may need these, and deleting one deletes every object in it or of its kind.
_FOUNDATIONS = ("Namespace", "CustomResourceDefinition")
_HOLD_DATA = (*_FOUNDATIONS, "PersistentVolumeClaim", "PersistentVolume")
# The built-in kinds that people deploy beside an application, and that are in a namespace.
_NAMESPACED = (
    *("ConfigMap", "Secret", "Service", "ServiceAccount", "PersistentVolumeClaim", "Pod"),
    *("PodTemplate", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"),
    *("Role", "RoleBinding", "Ingress", "NetworkPolicy", "PodDisruptionBudget", "EndpointSlice"),
    *("HorizontalPodAutoscaler", "ResourceQuota", "LimitRange", "ExternalSecret", "SecretStore"),
)


def _checked(obj: Manifest) -> Manifest:
    """Returns the manifest with a Secret's values wrapped, or fails with all that is wrong."""
    obj = dict(_without_nulls(obj))
    refuse(_identity_problems(obj))
    secret = {it: obj.pop(it) for it in SECRET_FIELDS if it in obj and _is_secret(obj)}
    problems = [*_unwanted(obj), *_malformed(obj)]
    for field, entries in secret.items():
        obj[field] = {}
        if not isinstance(entries, Mapping):
            problems.append(InvalidSetting((field,), "expected a mapping"))
            continue
        for key, value in entries.items():
            try:
                obj[field][key] = SecretValue.of(value)
            except ValueError:
                problems.append(InvalidSetting((field, key), PLAIN_TEXT))
    refuse(problems)
    return obj


def _without_nulls(value: Any) -> Any:
    """Drops keys with no value, such as kubectl's `creationTimestamp: null`, as Pulumi would."""
    if isinstance(value, Mapping):
        return {str(key): _without_nulls(it) for key, it in value.items() if it is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value


def _identity_problems(obj: Manifest) -> Iterator[InvalidSetting]:
    leaves = dict(leaves_of(obj))
    patterns = dict(_IDENTITY)
    if leaves.get(("kind",)) in _NAMESPACED or ("metadata", "namespace") in leaves:
        # Without one, the object would go to the namespace of whoever's kubeconfig deploys it.
        patterns["metadata", "namespace"] = LABEL
    for path, pattern in patterns.items():
        try:
            pattern.check(leaves[path])
        except KeyError:
            yield InvalidSetting(path, "required, but not set")
        except ValueError as error:
            yield InvalidSetting(path, str(error))


def _unwanted(obj: Manifest) -> Iterator[InvalidSetting]:
    if "status" in obj:
        yield InvalidSetting(("status",), "is written by the cluster: remove it")
    for path, leaf in leaves_of(obj):
        if isinstance(leaf, SecretValue) or path[-1] == "secure":
            yield InvalidSetting(path, "only a Secret's stringData or data takes a `secure` value")


def _malformed(obj: Manifest) -> Iterator[InvalidSetting]:
    is_built_in = "." not in obj["apiVersion"].rpartition("/")[0]
    if "items" in obj and obj["kind"].endswith("List"):
        yield InvalidSetting(("kind",), "list the items themselves under objects")
    elif is_built_in and not built_in_kind(obj["apiVersion"], obj["kind"]):
        yield InvalidSetting(("kind",), f"{obj['apiVersion']} has no such kind")
    else:
        yield from [*unknown_sections(obj)] or malformed_fields(obj, {})


def _is_secret(obj: Manifest) -> bool:
    return (obj["apiVersion"], obj["kind"]) == ("v1", "Secret")


def _for_dump(obj: Manifest, info: Any) -> Any:
    """Leaves a Secret's values out of JSON."""
    is_hidden = info.mode == "json" and _is_secret(obj)
    return {key: it for key, it in obj.items() if not (is_hidden and key in SECRET_FIELDS)}


ObjectManifest = Annotated[
    dict[str, Any],
    AfterValidator(_checked),
    PlainSerializer(_for_dump),
    WithJsonSchema({"type": "object", "required": ["apiVersion", "kind", "metadata"]}),
]


def identity_of(obj: Manifest) -> str:
    """Returns `Kind namespace/name`, or `Kind name` for an object of the whole cluster."""
    metadata = obj["metadata"]
    return f"{obj['kind']} {'/'.join(filter(None, [metadata.get('namespace'), metadata['name']]))}"


class Objects(Component):
    """Declares a stack's `objects`. Its namespaces and CRDs come first, as `foundations`.

    Call `declare_rest` once the components whose namespaces the others may be in are declared.
    """

    def __init__(
        self, name: str, manifests: Sequence[Manifest], *, site: Site, opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__("Objects", name, site, opts)
        self._manifests = manifests
        self.foundations = [self._add(obj, ()) for obj in manifests if obj["kind"] in _FOUNDATIONS]

    def declare_rest(self, others: Sequence[Component]) -> None:
        """Declares the remaining objects, after the namespaces and the store of `others`."""
        theirs = {identity_of(obj) for component in others for obj in component.objects}
        raise_if_any(
            InvalidSetting(
                (self.pulumi_resource_name, index),
                f"the stack already has this object: change it with patches.{target_of(obj)}",
            )
            for index, obj in enumerate(self._manifests)
            if identity_of(obj) in theirs
        )
        needs = self.foundations + [
            resource
            for component in others
            for target, resource in component.kubernetes_resources.items()
            if target.startswith(("Namespace/", "ClusterSecretStore/"))
        ]
        for obj in self._manifests:
            if obj["kind"] not in _FOUNDATIONS:
                self._add(obj, needs)
        self.register_outputs({})

    def _add(self, obj: Manifest, needs: Sequence[pulumi.Resource]) -> pulumi.Resource:
        for field in obj.keys() & SECRET_FIELDS if _is_secret(obj) else ():
            obj = obj | {field: {key: value.output() for key, value in obj[field].items()}}
        opts = holds_data() if obj["kind"] in _HOLD_DATA else None
        name = identity_of(obj).partition(" ")[2]
        return self.declare(obj, needs=needs, opts=opts, pulumi_name=name).resource
