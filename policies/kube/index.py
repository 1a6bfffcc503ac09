"""Finds related objects in constant time, and keeps up as objects are added one by one.

Look-ups answer in the order of `Resource.rank`, so no finding depends on the order of the input.
"""

from bisect import insort
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple, Protocol

from . import kinds
from .fields import UNKNOWN, Manifest, Unknown, Unreadable, as_fragment
from .image_facts import ImageCatalogue
from .resources import Resource, Workload, as_resource


class ClusterFacts(Protocol):
    """What is known about a cluster beyond the objects at hand. The policy `Config` is one."""

    default_namespace: str
    existing: Sequence[Manifest]
    is_for_pulumi: bool

    @property
    def images(self) -> ImageCatalogue: ...


class Grouping(NamedTuple):
    """A way to look up objects of one kind. Those whose keys are unreadable go under UNKNOWN."""

    kind: str
    keys: Callable[[Resource], Iterable[Hashable]]


Query = tuple[Grouping, Hashable]

_grouping = cache(Grouping)
_RANK = attrgetter("rank")


def _by_name(resource: Resource) -> Iterable[Hashable]:
    name = resource["metadata"]["name"].text()
    return [UNKNOWN if resource.namespace is UNKNOWN else (resource.namespace, name)]


def _by_namespace(resource: Resource) -> Iterable[Hashable]:
    return [resource.namespace]


def _together(resource: Resource) -> Iterable[Hashable]:
    return [None]


class Index:
    def __init__(self, config: ClusterFacts) -> None:
        self.config = config
        self.on_query: Callable[[Query], None] | None = None
        """Told of every look-up, so that a caller knows which verdicts a new object may change."""
        self._by_kind: dict[str, list[Resource]] = {}
        self._groupings: dict[str, list[Grouping]] = {}
        self._tables: dict[Grouping, dict[Hashable, list[Resource]]] = {}
        self._elsewhere = {self.add(as_fragment(manifest)) for manifest in config.existing}

    def add(self, manifest: Manifest) -> Resource:
        resource = as_resource(manifest, self.config.default_namespace)
        self._by_kind.setdefault(resource.qualified_kind, []).append(resource)
        for grouping, key in self.queries_answered_by(resource):
            insort(self._tables[grouping].setdefault(key, []), resource, key=_RANK)
        return resource

    def queries_answered_by(self, resource: Resource) -> list[Query]:
        groupings = self._groupings.get(resource.qualified_kind, ())
        return [(grouping, key) for grouping in groupings for key in _keys(grouping, resource)]

    def lookup(self, grouping: Grouping, key: Hashable) -> Sequence[Resource]:
        """Declare the grouping once, at module level: its table is built on first use."""
        if self.on_query:
            self.on_query((grouping, key))
        table = self._tables.get(grouping)
        if table is None:
            table = self._tables[grouping] = {}
            self._groupings.setdefault(grouping.kind, []).append(grouping)
            resources = self._by_kind.get(grouping.kind, [])
            resources.sort(key=_RANK)
            for resource in resources:
                for each in _keys(grouping, resource):
                    table.setdefault(each, []).append(resource)
        return table.get(key, ())

    def named(self, kind: str, name: str, namespace: str | Unknown = "") -> Sequence[Resource]:
        """Usually one object or none, but a folder of overlays can define a name twice."""
        found = self.lookup(_grouping(kind, _by_name), (namespace, name))
        if len(found) < 2:
            return found
        return [resource for resource in found if resource not in self._elsewhere] or found

    def in_namespace(self, kind: str, namespace: str) -> Sequence[Resource]:
        return self.lookup(_grouping(kind, _by_namespace), namespace)

    def of_kind(self, kind: str) -> Sequence[Resource]:
        return self.lookup(_grouping(kind, _together), None)

    def is_copy(self, resource: Resource) -> bool:
        """Whether a controller stamped this out from another workload that is at hand."""
        if not isinstance(resource, Workload):
            return False
        try:
            return any(
                owner is not resource and owner not in self._elsewhere
                for kind, name in _owners(resource)
                if kind in kinds.POD_TEMPLATE_PATHS and kind != kinds.POD
                for owner in self.named(kind, name, resource.namespace)
            )
        except Unreadable:
            return False


def _keys(grouping: Grouping, resource: Resource) -> Iterable[Hashable]:
    try:
        return set(grouping.keys(resource))
    except Unreadable:
        return [UNKNOWN]


def _owners(workload: Workload) -> Iterable[tuple[str, str]]:
    for owner in workload["metadata"]["ownerReferences"]:
        if owner["controller"].flag():
            kind = kinds.qualified(owner["apiVersion"].text(), owner["kind"].text())
            name = owner["name"].text()
            yield kind, name
            # `kubectl get deployments,pods` leaves out the ReplicaSet between the two.
            revision = workload["metadata"]["labels"]["pod-template-hash"].text()
            if kind == kinds.REPLICA_SET and revision:
                yield kinds.DEPLOYMENT, name.removesuffix(f"-{revision}")
