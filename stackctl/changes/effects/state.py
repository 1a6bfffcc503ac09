"""Changes after which a container no longer finds its files where it left them."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.pods.mounts import (
    CLAIM,
    CLAIM_TEMPLATE,
    Mount,
    clean,
    holding,
    is_within,
)
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.pods.state import StatePath, state_paths
from agent_stack.policies.waivers import waivers

from ..compared_text import ComparedText
from ..edits import Edit
from ..impact import Effect, Effects, data_loss
from ..redaction import redacted
from ..steps import Action
from .containers import paired_containers, running
from .rollouts import restarts, stops

# These name the state of a rebuilt image, for which there are no image facts.
_STATE_VARIABLES = ("PGDATA", "PAPERCLIP_HOME")
_PERSISTENCE_RULE = "state-path-not-persisted"
_CONFIGURATION = ("configMap", "secret", "projected", "downwardAPI")


class _Location(NamedTuple):
    """Where a path in a container really is: on which volume, and in which of its folders."""

    volume: str
    folder: str


def lost_state(edit: Edit) -> Effects:
    """Reports state that goes with the pod, and state paths or claims that move."""
    if edit.action is Action.DELETE and edit.resource.qualified_kind not in kinds.BATCH:
        for was in running(edit.old, edit.before):
            ephemeral = (it for it in _state_paths(was) if it.path and _is_ephemeral(was, it.path))
            yield from (_gone_with_pod(was, it) for it in ephemeral)
    for was, now in paired_containers(edit):
        kept = _state_paths(was)
        if now:
            yield from _state_moved(edit, was, now, kept)
        for mount in was.mounts:
            # A mount that holds a state path was compared above, since the two may move together.
            is_covered = now and any(it.path and is_within(it.path, mount.path) for it in kept)
            if mount.is_claim and mount.is_writable and not is_covered:
                yield from _mount_moved(edit, was, now, mount)


def _state_paths(process: Process) -> list[StatePath]:
    if known := state_paths(process):
        return known
    environment = process.environment()
    paths = {name: environment[name].presumed for name in _STATE_VARIABLES}
    return [StatePath(clean(path), name) for name, path in paths.items() if path]


def _state_moved(edit: Edit, was: Process, now: Process, kept: list[StatePath]) -> Effects:
    for old, new in zip_longest(kept, _state_paths(now)[: len(kept)]):
        if old.path is None:
            continue
        what = f"{was.name} keeps its state in {old.label}"
        new_path = new.path if new else None if old.variable else old.path
        if new_path is None:
            yield data_loss(f"Container {what}, and will look elsewhere.")
        elif loss := _how_lost(was, old.path, now, new_path):
            yield data_loss(f"Container {what}, {loss}.")
        elif _is_ephemeral(was, old.path) and (restarts(edit) or stops(edit)):
            yield _gone_with_pod(was, old)


def _gone_with_pod(process: Process, state: StatePath) -> Effect:
    return data_loss(
        f"Container {process.name} keeps its state in {state.label}, which is on no lasting"
        " volume, so it goes with the pod."
    )


def _is_ephemeral(process: Process, path: str) -> bool:
    """Returns whether state that matters is on no persistent volume, and has no waiver."""
    if _PERSISTENCE_RULE in waivers(process.workload):
        return False
    related = (it for it in process.mounts if is_within(path, it.path) or is_within(it.path, path))
    return process.facts.persistence != "optional" and not any(it.keeps_writes for it in related)


def _mount_moved(edit: Edit, was: Process, now: Process | None, mount: Mount) -> Effects:
    volume = _volume(mount, was)
    successor = now.workload if now else edit.new
    users = {
        process.name
        for process in running(successor, edit.after)
        if any(_volume(it, process) == volume for it in process.mounts)
    }
    if users and not (now and now.name in users):
        return  # Another container still serves the data.
    loss = (
        _how_lost(was, mount.path, now, mount.path) if now else f"and nothing will mount {volume}"
    )
    if loss:
        yield data_loss(f"Container {was.name} writes to {mount.path}, {loss}.")


def _how_lost(was: Process, old_root: str, now: Process, new_root: str) -> str | None:
    """Returns a clause that says how persistent files under a folder are lost, if they are.

    Each mount below the folder is compared too, since it can hide a part of the files.
    """
    for part in sorted({"", *_mounted_below(was, old_root), *_mounted_below(now, new_root)}):
        old_path, new_path = clean(f"{old_root}/{part}"), clean(f"{new_root}/{part}")
        mount = holding(old_path, was.mounts)
        old, new = _location(old_path, was), _location(new_path, now)
        if not (old and mount and mount.keeps_writes) or old == new:
            continue
        which = f"and {part} in it" if part else "which"
        if new and new.volume == old.volume:
            return f"{which} will be another folder of {old.volume}"
        return f"{which} will no longer be on {old.volume}"
    return None


def _mounted_below(process: Process, root: str) -> Iterator[str]:
    for mount in process.mounts:
        is_one_file = mount.type in _CONFIGURATION and mount.at["subPath"].text()
        if is_within(mount.path, root) and not is_one_file:
            yield mount.path.removeprefix(root).lstrip("/")


def _location(path: str, process: Process) -> _Location | None:
    if not (mount := holding(path, process.mounts)):
        return None
    top = mount.at["subPath"].text() or mount.at["subPathExpr"].text()
    return _Location(_volume(mount, process), clean(f"{top}/{path.removeprefix(mount.path)}"))


def _volume(mount: Mount, process: Process) -> str:
    """Names a volume by its source, since its name in the pod can change with no effect."""
    workload = process.workload
    if mount.type == CLAIM:
        return f"the claim {workload.namespace}/{mount.source['claimName'].text()}"
    if mount.type == CLAIM_TEMPLATE:
        first = workload["spec"]["ordinals"]["start"].integer(0)
        return f"the claim {workload.namespace}/{mount.volume}-{workload.name}-{first}"
    source = {k: v for k, v in mount.source.mapping().items() if k not in ("readOnly", "type")}
    if mount.type == "hostPath":
        source["node"] = workload.pod["nodeName"].text() or workload.pod["nodeSelector"].value
    shown = json.dumps(redacted(source), sort_keys=True, default=str)
    # Two sources may differ only in a value that is hidden.
    return ComparedText(f"the {mount.type} volume {shown}", (mount.type, source))
