"""Finds the claims that all of a workload's pods mount, and whether pods can share them."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, cast

from .. import kinds
from ..fields import UNKNOWN, Field, Unknown, Unreadable
from ..index import Grouping, Index
from ..resources import Resource, Workload, as_written
from ..strict import choice

_ACCESS_MODES = ("ReadWriteOnce", "ReadWriteOncePod", "ReadOnlyMany", "ReadWriteMany")
_NODE_LOCAL_CLASSES = ("local-path", "local-storage", "microk8s-hostpath", "openebs-hostpath")
_MOST_USERS = 20
_SOURCE = "persistentVolumeClaim"


class SharedClaims(NamedTuple):
    """The claims that every pod of a workload mounts, less those that pods can safely share."""

    exclusive: list[str]
    """The claims that only one node, or one pod, can hold at a time."""
    unseen: list[str]
    """The claims that are not among the objects, or are defined twice with different modes."""
    unreadable: list[Unreadable]


def shared_claims(workload: Workload, index: Index) -> SharedClaims:
    return index.remember(_shared_claims, workload)


def _shared_claims(workload: Workload, index: Index) -> SharedClaims:
    claims = SharedClaims([], [], [])
    volumes = workload.pod["volumes"]
    for volume in [volumes] if volumes.value is UNKNOWN else volumes.entries_with(_SOURCE):
        try:
            source = volume[_SOURCE]
            if not source or any(it == volume["name"].text() for it in claim_templates(workload)):
                continue
            name = source["claimName"].text()
            if workload.namespace is UNKNOWN:
                raise Unreadable(workload["metadata"]["namespace"], "known")
            found = index.named(kinds.CLAIM, name, workload.namespace)
            answers = {_is_exclusive(claim, source) for claim in found}
        except Unreadable as error:
            claims.unreadable.append(error)
            continue
        names = claims.exclusive if answers == {True} else claims.unseen
        if answers != {False} and name not in names:
            names.append(name)
    return claims


def claim_templates(workload: Resource) -> list[str]:
    """Returns the names of a StatefulSet's claim templates. Each replaces a volume of its name."""
    if workload.qualified_kind != kinds.STATEFUL_SET:
        return []
    return [it["metadata"]["name"].text() for it in workload["spec"]["volumeClaimTemplates"]]


def _is_exclusive(claim: Resource, source: Field) -> bool:
    listed = claim["spec"]["accessModes"]
    modes = {choice(mode, _ACCESS_MODES) for mode in listed}
    if not modes:
        raise Unreadable(listed, "set")
    if "ReadWriteMany" in modes or modes == {"ReadOnlyMany"}:
        return False
    return not ("ReadOnlyMany" in modes and source["readOnly"].flag())


def admits_one_pod(claim: Resource) -> bool:
    return "ReadWriteOncePod" in claim["spec"]["accessModes"].texts()


def first_pods_claims(workload: Resource) -> list[str]:
    """Returns the names of the claims that a StatefulSet's templates make for its first pod."""
    return [f"{template}-{workload.name}-0" for template in claim_templates(workload)]


def is_node_local(claim: Resource, index: Index) -> bool:
    """Returns whether the volume is a folder or disk of one node, so that nothing is attached."""
    spec = as_written(claim)["spec"]
    volumes = map(as_written, index.named("PersistentVolume", spec["volumeName"].text()))
    return spec["storageClassName"].text() in _NODE_LOCAL_CLASSES or any(
        volume["spec"]["local"] or volume["spec"]["hostPath"] for volume in volumes
    )


def _claims_used(resource: Resource) -> Iterable[Hashable]:
    workload = as_written(cast(Workload, resource))
    names = [it[_SOURCE]["claimName"].value for it in workload.pod["volumes"].entries_with(_SOURCE)]
    names += first_pods_claims(workload)
    return [(resource.namespace, name) for name in names if isinstance(name, str)]


_USERS = [Grouping(kind, _claims_used) for kind in kinds.POD_MAKERS]


def users(claim: str, namespace: str | Unknown, index: Index) -> Iterator[Workload]:
    """Yields the workloads that mount a claim, but only a few of each kind, to stay linear."""
    for grouping in index.populated(_USERS):
        found = index.lookup(grouping, (namespace, claim))[:_MOST_USERS]
        yield from cast(Iterable[Workload], found)
