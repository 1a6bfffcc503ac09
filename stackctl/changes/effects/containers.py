"""Pairs each running container with the one that takes its place."""

from collections.abc import Callable, Iterator
from posixpath import basename

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.pods.process import Process, processes
from agent_stack.policies.kube.pods.references import pod_references
from agent_stack.policies.kube.resources import Resource, Workload

from ..edits import Edit, Side
from ..steps import Action

_POSTGRES_IMAGES = ("postgres", "postgresql", "postgis", "pgvector", "timescaledb")
_LIKENESSES: list[Callable[[Process], object]] = [
    lambda it: it.name,
    lambda it: it.container.image.repository,
    lambda it: None,
]


def processes_of(workload: Resource | None, side: Side) -> list[Process]:
    return processes(workload, side.index) if isinstance(workload, Workload) else []


def running(workload: Resource | None, side: Side) -> list[Process]:
    return [process for process in processes_of(workload, side) if process.is_long_running]


def successions(edit: Edit) -> Iterator[tuple[Process, Process | None]]:
    """By name, then by image, then by what is left. None if the workload stays without it."""
    if not (heir := edit.new or _heir(edit)):
        return
    old, new = running(edit.old, edit.before), running(heir, edit.after)
    for likeness in _LIKENESSES:
        for was in list(old):
            if now := next((it for it in new if likeness(it) == likeness(was)), None):
                old.remove(was)
                new.remove(now)
                yield was, now
    yield from ((was, None) for was in old)


def _heir(edit: Edit) -> Workload | None:
    """A deleted workload lives on in a new one that mounts its claim, or else has its name."""
    if not isinstance(old := edit.old, Workload):
        return None
    heirs = (
        workload
        for reference in pod_references(old)
        if reference.kind == kinds.CLAIM
        for workload in edit.after.readers_of(kinds.CLAIM, old.namespace, reference.name)
        if _is_new_server(edit.after.edits[workload])
    )
    return next(heirs, None) or edit.after.view(_created_by_name).get(old.name)


def _created_by_name(side: Side) -> dict[str, Workload]:
    return {
        workload.name: workload
        for workload, edit in side.edits.items()
        if isinstance(workload, Workload) and _is_new_server(edit)
    }


def _is_new_server(edit: Edit) -> bool:
    return edit.action is Action.CREATE and edit.resource.qualified_kind not in kinds.BATCH


def is_paperclip(process: Process) -> bool:
    """Upstream's image or a rebuild, but not a sidecar that merely has the word in its name."""
    named = basename(process.container.image.repository) == "paperclip"
    return named or process.environment()["PAPERCLIP_DEPLOYMENT_MODE"].is_set


def is_postgres(process: Process) -> bool:
    named = basename(process.container.image.repository) in _POSTGRES_IMAGES
    return named or bool(process.facts.postgres) or process.environment()["PGDATA"].is_set
