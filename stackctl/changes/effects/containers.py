"""Pairs each running container with the one that takes its place after a change."""

from collections.abc import Callable, Iterator
from posixpath import basename

from agent_stack.policies.kube import Resource, Workload, kinds, once_per_object
from agent_stack.policies.kube.pods.process import Process, processes
from agent_stack.policies.kube.pods.references import pod_references

from ..edits import Edit, Side
from ..steps import Action

_POSTGRES_IMAGES = ("postgres", "postgresql", "postgis", "pgvector", "timescaledb")
_MATCH_KEYS: list[Callable[[Process], object]] = [
    lambda it: it.name,
    lambda it: it.container.image.repository,
    lambda it: None,
]


def processes_of(workload: Resource | None, side: Side) -> list[Process]:
    """Returns all of a workload's containers, or none if the object is not a workload."""
    return processes(workload, side.index) if isinstance(workload, Workload) else []


def running(workload: Resource | None, side: Side) -> list[Process]:
    """Returns the containers that keep running, which leaves out ordinary init containers."""
    return [process for process in processes_of(workload, side) if process.is_long_running]


def paired_containers(edit: Edit) -> Iterator[tuple[Process, Process | None]]:
    """Yields each old container with its replacement, or with None if it has none.

    They are paired by name, then by image, and then in the order of those that are left. A workload
    that is deleted with no successor yields nothing.
    """
    if not (successor := edit.new or _successor(edit)):
        return
    old, new = running(edit.old, edit.before), running(successor, edit.after)
    for key in _MATCH_KEYS:
        for was in list(old):
            if now := next((it for it in new if key(it) == key(was)), None):
                old.remove(was)
                new.remove(now)
                yield was, now
    yield from ((was, None) for was in old)


def kept_containers(edit: Edit) -> Iterator[tuple[Process, Process]]:
    """Yields each old container that has a replacement, with that replacement."""
    return ((was, now) for was, now in paired_containers(edit) if now)


def with_new_images(edit: Edit) -> Iterator[tuple[Process, Process]]:
    """Yields each old container whose replacement has another image, with that replacement."""
    return (
        (was, now)
        for was, now in kept_containers(edit)
        if was.container.image != now.container.image
    )


def claim_names(workload: Workload) -> list[str]:
    """Returns the names of the claims among the volumes of the workload's pods."""
    return [it.name for it in pod_references(workload) if it.kind == kinds.CLAIM]


def _successor(edit: Edit) -> Workload | None:
    """Returns the new workload that mounts a deleted one's claim, or else has its name."""
    if not isinstance(old := edit.old, Workload):
        return None
    same_claim = (
        workload
        for claim in claim_names(old)
        for workload in edit.after.readers_of(kinds.CLAIM, old.namespace, claim)
        if _is_new_and_long_running(edit.after.edits[workload])
    )
    return next(same_claim, None) or _created_by_name(edit.after).get(old.name)


@once_per_object
def _created_by_name(side: Side) -> dict[str, Workload]:
    return {
        workload.name: workload
        for workload, edit in side.edits.items()
        if isinstance(workload, Workload) and _is_new_and_long_running(edit)
    }


def _is_new_and_long_running(edit: Edit) -> bool:
    return edit.action is Action.CREATE and edit.resource.qualified_kind not in kinds.BATCH


def is_paperclip(process: Process) -> bool:
    """Returns whether it runs Paperclip or a rebuild, and not just an image with a similar name."""
    named = basename(process.container.image.repository) == "paperclip"
    return named or process.environment()["PAPERCLIP_DEPLOYMENT_MODE"].is_set


def is_postgres(process: Process) -> bool:
    """Returns whether it runs PostgreSQL, going by its image or by `PGDATA`."""
    named = basename(process.container.image.repository) in _POSTGRES_IMAGES
    return named or bool(process.facts.postgres) or process.environment()["PGDATA"].is_set
