"""Kubernetes objects as rules see them, and the one place that finds their pod templates."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from . import kinds
from .fields import UNKNOWN, Field, Fragment, Manifest, Unknown, copy_as
from .image_reference import ImageReference, parse_image
from .lazy import lazy_property
from .objects import ObjectName

R = TypeVar("R", bound="Resource")
T = TypeVar("T")
S = TypeVar("S")


class Resource(Field):
    """One Kubernetes object, read as a `Field`. Building it never fails, whatever it holds."""

    is_fragment = False
    """Whether it is listed under `existing`, or is a patch to an object from elsewhere."""

    def __init__(self, manifest: Manifest, default_namespace: str = "") -> None:
        self.value, self._parent, self._key = manifest, None, ((), manifest)
        top = manifest if isinstance(manifest, dict) else {}
        stated = top.get("metadata")
        metadata = stated if isinstance(stated, dict) else {}
        namespace = metadata.get("namespace")
        self.kind = _text(top.get("kind"))
        self.qualified_kind = kinds.qualified(_text(top.get("apiVersion")), self.kind)
        self.name = _text(metadata.get("name")) or _text(metadata.get("generateName"))
        self.annotations = _mapping(metadata.get("annotations"))
        self.stated_namespace = _text(namespace) or None
        self.namespace: str | Unknown = self.stated_namespace or default_namespace
        if self.qualified_kind in kinds.CLUSTER_SCOPED:
            self.namespace = ""
        elif stated is UNKNOWN or namespace is UNKNOWN:
            self.namespace = UNKNOWN
        self.is_fragment = isinstance(manifest, Fragment)
        self.rank = (not self.is_fragment, self.stated_namespace or "", self.name, self)
        """The sort key within a kind: existing objects first, then by namespace and name."""

    def __lt__(self, other: "Resource") -> bool:
        """Breaks the tie in `rank` between two definitions of one object."""
        return self._as_text < other._as_text

    @lazy_property
    def _as_text(self) -> str:
        return repr(self.manifest)

    @property
    def identity(self) -> tuple[str, str | Unknown, str]:
        """The kind, namespace and name, which are equal for two definitions of one object."""
        return self.qualified_kind, self.namespace, self.name

    @property
    def label(self) -> str:
        """The object's `Kind namespace/name`, for messages."""
        return str(
            ObjectName(self.kind or "Object", self.stated_namespace, self.name or "(unnamed)")
        )


class Container(Field):
    """An entry of `containers` or `initContainers`."""

    def __init__(self, field: Field) -> None:
        self.value, self._parent, self._key = field.value, field._parent, field._key
        self.name = _text(_mapping(field.value).get("name")) or "(unnamed)"

    @lazy_property
    def runs_to_completion(self) -> bool:
        """Whether it is an init container other than a native sidecar."""
        return self["restartPolicy"].text() != "Always" and self.path[-2] == "initContainers"

    @lazy_property
    def image(self) -> ImageReference:
        return parse_image(self["image"].text())


class Workload(Resource):
    """An object that makes pods. Each property is computed once and shared by all rules."""

    @lazy_property
    def template(self) -> Field:
        """The pod template. A Pod is its own template."""
        field: Field = self
        for key in kinds.POD_TEMPLATE_PATHS[self.qualified_kind]:
            field = field[key]
        return field

    @lazy_property
    def pod(self) -> Field:
        """The pod spec."""
        return self.template["spec"]

    @lazy_property
    def containers(self) -> list[Container]:
        """The init containers, native sidecars and ordinary containers.

        A list that is unknown as a whole gives one unknown container, so the other is still read.
        """
        return [
            Container(entry)
            for listed in (self.pod["initContainers"], self.pod["containers"])
            for entry in ([listed] if listed.value is UNKNOWN else listed)
        ]


def as_resource(manifest: Manifest, default_namespace: str = "") -> Resource:
    """Returns the manifest as a `Workload` if its kind makes pods, and else as a `Resource`."""
    resource = Resource(manifest, default_namespace)
    if resource.qualified_kind in kinds.POD_TEMPLATE_PATHS:
        return Workload(manifest, default_namespace)
    return resource


def once_per_object(read: Callable[[S], T]) -> Callable[[S], T]:
    """Decorates a function of one object, so that its result is kept on that object."""
    key = f"{read.__module__}.{read.__name__}"

    @wraps(read)
    def view(resource: S) -> T:
        views = resource.__dict__
        if key not in views:
            views[key] = read(resource)
        result: T = views[key]
        return result

    return view


def as_written(resource: R) -> R:
    """Returns the object so that, if it is a fragment, omitted fields read as unset."""
    if not resource.is_fragment:
        return resource
    return cast(R, as_resource(copy_as(dict, resource.manifest), _text(resource.namespace)))


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
