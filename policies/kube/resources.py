"""Kubernetes objects as rules see them, and the one place that finds their pod templates."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from . import kinds
from .fields import UNKNOWN, Field, Fragment, Manifest, Unknown
from .image_reference import ImageReference, parse_image
from .objects import ObjectName

R = TypeVar("R", bound="Resource")
T = TypeVar("T")


class Resource(Field):
    """One object. Building it never fails, whatever the manifest holds."""

    def __init__(self, manifest: Manifest, default_namespace: str) -> None:
        super().__init__(manifest, (), manifest)
        top = _mapping(manifest)
        metadata = _mapping(top.get("metadata"))
        self.kind = _text(top.get("kind"))
        self.qualified_kind = kinds.qualified(_text(top.get("apiVersion")), self.kind)
        self.name = _text(metadata.get("name")) or _text(metadata.get("generateName"))
        self.annotations = _mapping(metadata.get("annotations"))
        self.stated_namespace = _text(metadata.get("namespace")) or None
        self.namespace: str | Unknown = self.stated_namespace or default_namespace
        if UNKNOWN in (top.get("metadata"), metadata.get("namespace")):
            self.namespace = UNKNOWN
        if self.qualified_kind in kinds.CLUSTER_SCOPED:
            self.namespace = ""
        self.rank = (not self.is_fragment, self.stated_namespace or "", self.name, self)
        """Its place among objects of its kind: what exists already, then by namespace and name."""

    def __lt__(self, other: "Resource") -> bool:
        """Settles the rank of two definitions of one object."""
        return self._written < other._written

    @cached_property
    def _written(self) -> str:
        return repr(self.manifest)

    @property
    def is_fragment(self) -> bool:
        """Described under `existing` in the config, or a patch to an object from elsewhere."""
        return isinstance(self.manifest, Fragment)

    @property
    def identity(self) -> tuple[str, str | Unknown, str]:
        """Equal for two definitions of one object."""
        return self.qualified_kind, self.namespace, self.name

    @property
    def label(self) -> str:
        return str(
            ObjectName(self.kind or "Object", self.stated_namespace, self.name or "(unnamed)")
        )


class Container(Field):
    """An entry of `containers` or `initContainers`."""

    def __init__(self, field: Field) -> None:
        super().__init__(field.value, field.path, field.manifest)
        self.name = _text(_mapping(field.value).get("name")) or "(unnamed)"

    @property
    def runs_to_completion(self) -> bool:
        """An init container, unless it is a native sidecar."""
        return self["restartPolicy"].text() != "Always" and self.path[-2] == "initContainers"

    @cached_property
    def image(self) -> ImageReference:
        return parse_image(self["image"].text())


class Workload(Resource):
    """An object that makes pods. Each view is computed once and shared by all rules."""

    @cached_property
    def template(self) -> Field:
        field: Field = self
        for key in kinds.POD_TEMPLATE_PATHS[self.qualified_kind]:
            field = field[key]
        return field

    @cached_property
    def pod(self) -> Field:
        return self.template["spec"]

    @cached_property
    def containers(self) -> list[Container]:
        """Init containers, native sidecars and ordinary containers.

        A list that is unknown as a whole gives one unknown container, so the other is still read.
        """
        return [
            Container(entry)
            for listed in (self.pod["initContainers"], self.pod["containers"])
            for entry in ([listed] if listed.value is UNKNOWN else listed)
        ]


def as_resource(manifest: Manifest, default_namespace: str) -> Resource:
    top = _mapping(manifest)
    kind = kinds.qualified(_text(top.get("apiVersion")), _text(top.get("kind")))
    build = Workload if kind in kinds.POD_TEMPLATE_PATHS else Resource
    return build(manifest, default_namespace)


def once_per_object(read: Callable[[R], T]) -> Callable[[R], T]:
    """Keep what a function makes of an object, as `cached_property` would."""
    key = f"{read.__module__}.{read.__name__}"

    @wraps(read)
    def view(resource: R) -> T:
        views = resource.__dict__
        if key not in views:
            views[key] = read(resource)
        result: T = views[key]
        return result

    return view


def as_written(resource: R) -> R:
    """A fragment with what it leaves out read as unset, rather than as unknown."""
    if not resource.is_fragment:
        return resource
    return cast(R, as_resource(_plain(resource.manifest), _text(resource.namespace)))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
