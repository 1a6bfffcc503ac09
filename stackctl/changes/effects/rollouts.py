"""What a change does to a workload's running pods."""

from agent_stack.policies.kube import Workload, kinds
from agent_stack.policies.kube.pods.claims import shared_claims
from agent_stack.policies.kube.pods.scaling import Handover, handover

from ..edits import Edit
from ..impact import Effect, Effects, data_loss, downtime, listing, note, restart
from ..steps import Action
from .containers import has_same_image, is_downgrade, is_paperclip, kept_containers, running

_MIGRATES = (
    "The new Paperclip image runs its database migrations at boot. If the stack has backups,"
    " `stackctl up` saves a restore point first, and `stackctl rollback` undoes the upgrade."
)
_UNORDERED = (
    "The tags do not show which Paperclip release is newer, so this review cannot tell an upgrade"
    " from a downgrade."
)


def pods(edit: Edit) -> Effects:
    """Reports pods that are restarted or stopped, and whether that interrupts service."""
    old, new = edit.old, edit.new
    if not isinstance(old, Workload) or not _replicas(old):
        return
    if old.qualified_kind in kinds.BATCH:
        if edit.action is Action.REPLACE and old.qualified_kind == kinds.JOB:
            yield restart("The Job is replaced, and so runs again.")
    elif not isinstance(new, Workload):
        yield _outage(edit, "It is deleted with its pods")
    elif edit.action is Action.REPLACE:
        paths = edit.step.replaced_on
        cause = f"Because of the change to {listing(paths)}, it" if paths else "It"
        yield _outage(edit, f"{cause} is deleted with its pods and then created again")
    elif not _replicas(new):
        yield _outage(edit, "It is scaled to no pods")
    elif edit.touches("spec.template"):
        yield _rollout(edit, new)


def restarts(edit: Edit) -> bool:
    """Returns whether the edit replaces the workload's pods with new ones."""
    if not isinstance(new := edit.new, Workload):
        return False
    return edit.action is Action.REPLACE or (edit.touches("spec.template") and _rolls_out(new))


def stops(edit: Edit) -> bool:
    """Returns whether the edit scales the workload to zero."""
    old, new = edit.old, edit.new
    if not (isinstance(old, Workload) and isinstance(new, Workload)):
        return False
    return bool(_replicas(old)) and not _replicas(new)


def migrations(edit: Edit) -> Effects:
    """Reports a new Paperclip image, which migrates the database unless it is the same image."""
    for was, now in kept_containers(edit):
        if not is_paperclip(now) or was.container.image == now.container.image:
            continue
        if has_same_image(was, now):
            yield note(
                "Paperclip's image is the same one under another name, so this is not an upgrade."
                " The registry must have it under the new name."
            )
            old, new = was.container.image, now.container.image
            if old.digest and new.digest and old.tag != new.tag:
                yield note("The digest overrides the tag, so to upgrade, change or remove it too.")
        elif (is_older := is_downgrade(was, now)) is None:
            yield restart(f"{_UNORDERED} {_MIGRATES}")
        elif not is_older:
            yield restart(_MIGRATES)


def downgrade(edit: Edit) -> Effects:
    """Reports an older release of Paperclip, even while no pod runs, since one will start later."""
    for was, now in kept_containers(edit):
        if is_paperclip(now) and is_downgrade(was, now):
            yield data_loss(
                "This is a downgrade of Paperclip, and the older release may not read the migrated"
                " database. Use `stackctl rollback`, which restores the data too."
            )


def _rollout(edit: Edit, new: Workload) -> Effect:
    if not _rolls_out(new):
        return note("It does not roll out by itself, so its pods stay as they are.")
    replicas = _replicas(new)
    if new["spec"]["strategy"]["type"].text() == "Recreate":
        return _outage(edit, "Under Recreate, the old pod stops before the new one starts")
    if new.qualified_kind == kinds.DAEMON_SET or replicas > 1:
        return restart(f"Its pods are replaced in turn{_agent_warning(edit)}.")
    if handover(new)[0] is not Handover.WAITS_FOR_NEW:
        return _outage(edit, "Its only pod stops before the new one is ready")
    if claims := shared_claims(new, edit.after.index).exclusive:
        return restart(f"A rolling restart begins, in which two pods need {listing(claims)}.")
    return restart(f"A new pod takes over once it is ready{_agent_warning(edit)}.")


def _rolls_out(workload: Workload) -> bool:
    """Returns whether a new pod template makes the controller replace the existing pods."""
    spec = workload["spec"]
    updates = spec["updateStrategy"]
    return not (
        workload.qualified_kind in (*kinds.BATCH, kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER)
        or spec["paused"].flag()
        or updates["type"].text() == "OnDelete"
        or updates["rollingUpdate"]["partition"].integer(0) >= max(_replicas(workload), 1)
    )


def _replicas(workload: Workload) -> int:
    return workload["spec"]["replicas"].integer(1)


def _outage(edit: Edit, cause: str) -> Effect:
    return downtime(f"{cause}{_agent_warning(edit)}.")


def _agent_warning(edit: Edit) -> str:
    """Returns a clause to add if the pods run Paperclip, whose agents die with them."""
    runs_agents = any(map(is_paperclip, running(edit.old, edit.before)))
    return ", which kills every running agent" if runs_agents else ""
