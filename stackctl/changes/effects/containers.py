"""Pairs each running container with the one that takes its place after a change."""

from collections.abc import Callable, Iterator
from posixpath import basename

from agent_stack.policies.kube import Resource, Workload, kinds
from agent_stack.policies.kube.pods.process import Process, processes
from agent_stack.policies.kube.pods.references import pod_references
from agent_stack.policies.kube.releases import is_older, is_same_image

from ..edits import Edit, Side
from .successors import successor_of

_POSTGRES_IMAGES = ("postgres", "postgresql", "postgis", "pgvector", "timescaledb")
_MATCH_KEYS: list[Callable[[Process], object]] = [
    lambda it: it.name,
    lambda it: it.container.image.repository,
    lambda it: None,
]
Containers = Callable[[Resource | None, Side], list[Process]]


def processes_of(workload: Resource | None, side: Side) -> list[Process]:
    """Returns all of a workload's containers, or none if the object is not a workload."""
    return processes(workload, side.index) if isinstance(workload, Workload) else []


def running(workload: Resource | None, side: Side) -> list[Process]:
    """Returns the containers that keep running, which leaves out ordinary init containers."""
    return [process for process in processes_of(workload, side) if process.is_long_running]


def paired_containers(
    edit: Edit, containers: Containers = running
) -> Iterator[tuple[Process, Process | None]]:
    """Yields each old container with its replacement, or with None if it has none.

    They are paired by name, then by image, and then in the order of those that are left. A workload
    that is deleted with no successor yields nothing.
    """
    if not (successor := edit.new or successor_of(edit)):
        return
    old, new = containers(edit.old, edit.before), containers(successor, edit.after)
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
    return ((was, now) for was, now in kept_containers(edit) if not has_same_image(was, now))


def has_same_image(was: Process, now: Process) -> bool:
    """Returns whether both run one image, even if by another tag or from a mirror."""
    return is_same_image(_image(was), _image(now), now.index.config.images)


def is_downgrade(was: Process, now: Process) -> bool | None:
    """Returns whether the replacement runs an older release, or None if the tags do not show it."""
    return is_older(_image(now), _image(was), now.index.config.images)


def _image(process: Process) -> str:
    return process.container["image"].text()


def claim_names(workload: Workload) -> list[str]:
    """Returns the names of the claims among the volumes of the workload's pods."""
    return [it.name for it in pod_references(workload) if it.kind == kinds.CLAIM]


def is_paperclip(process: Process) -> bool:
    """Returns whether it runs Paperclip or a rebuild, and not just an image with a similar name."""
    named = basename(process.container.image.repository) == "paperclip"
    return named or process.environment()["PAPERCLIP_DEPLOYMENT_MODE"].is_set


def is_postgres(process: Process) -> bool:
    """Returns whether it runs PostgreSQL, going by its image or by `PGDATA`."""
    named = basename(process.container.image.repository) in _POSTGRES_IMAGES
    return named or bool(process.facts.postgres) or process.environment()["PGDATA"].is_set
