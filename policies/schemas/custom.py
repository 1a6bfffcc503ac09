"""The schemas of custom kinds, as the CRDs among the objects define them."""

from collections.abc import Hashable, Iterable

from ..kube import UNKNOWN, Field, Grouping, Index, Resource, Unreadable, once_per_object
from .built_in import common_fields
from .shapes import Shape

Versions = dict[str, Shape]


def _defined_kind(crd: Resource) -> Iterable[Hashable]:
    return [f"{crd['spec']['names']['kind'].text()}.{crd['spec']['group'].text()}"]


_BY_DEFINED_KIND = Grouping("CustomResourceDefinition.apiextensions.k8s.io", _defined_kind)


def definitions(resource: Resource, index: Index) -> list[Versions]:
    """Returns the served API versions and their schemas, for each readable CRD of this kind."""
    crds = index.lookup(_BY_DEFINED_KIND, resource.qualified_kind)
    return [versions for crd in crds if (versions := _served(crd))]


@once_per_object
def _served(crd: Resource) -> Versions:
    spec = crd["spec"]
    try:
        return {
            f"{spec['group'].text()}/{version['name'].text()}": _shape(spec, version)
            for version in spec["versions"]
            if version["served"].value is UNKNOWN or version["served"].flag()
        }
    except Unreadable:
        return {}


def _shape(spec: Field, version: Field) -> Shape:
    keeps_anything = spec["preserveUnknownFields"].value is True
    shape = Shape(None if keeps_anything else version["schema"]["openAPIV3Schema"].value)
    shape.fields |= common_fields()
    shape.required = [name for name in shape.required if name != "status"]
    return shape
