"""Changes to scheduled restic backups. Losing a restore point counts as a loss of data."""

from agent_stack.policies.kube import Resource
from agent_stack.policies.kube.pods.process import Process

from ..edits import Edit, Side
from ..impact import Effects, data_loss, listing, note
from .containers import processes_of
from .data_settings import value_identity

PASSWORD = "RESTIC_PASSWORD"
_REPOSITORY = "RESTIC_REPOSITORY"
_RETENTION = ("KEEP_DAYS", "KEEP_WEEKS", "KEEP_MONTHS")
_DISPOSABLE = "agent-stack/disposable"


def restore_points(edit: Edit) -> Effects:
    """Reports backups that stop, move, get another password, keep less or leave more out."""
    was, now = _restic(edit.old, edit.before), _restic(edit.new, edit.after)
    if was is None:
        return
    if now is None or _is_paused(edit.new) > _is_paused(edit.old):
        is_on_a_claim = (was.environment()[_REPOSITORY].presumed or "").startswith("/")
        place = "on their claim, for as long as that exists" if is_on_a_claim else "in the bucket"
        yield note(f"Backups stop, and the restore points so far stay {place}.")
    if now is None:
        return
    if value_identity(was, _REPOSITORY) != value_identity(now, _REPOSITORY):
        reason = "Backups go to another repository, so no restore finds the points made so far."
        yield data_loss(reason)
    elif value_identity(was, PASSWORD) != value_identity(now, PASSWORD):
        reason = "The backups get another password, which does not open the points made so far."
        yield data_loss(reason)
    elif lowered := [name for name in _RETENTION if _kept(now, name) < _kept(was, name)]:
        yield data_loss(f"With a lower {listing(lowered)}, the next backup prunes restore points.")
    # The component names what the application makes again, and so no restore needs.
    disposable = str(now.workload.annotations.get(_DISPOSABLE, "")).splitlines()
    if left_out := _excluded(now).difference(_excluded(was), disposable):
        reason = f"Backups leave out {listing(left_out)}, and the points that hold it will expire."
        yield data_loss(reason)


def _is_paused(schedule: Resource | None) -> bool:
    return schedule is not None and schedule["spec"]["suspend"].flag()


def _excluded(process: Process) -> set[str]:
    return set((process.environment()["EXCLUDE"].presumed or "").splitlines())


def _restic(workload: Resource | None, side: Side) -> Process | None:
    """Returns the workload's container that runs restic, if it has one."""
    every = processes_of(workload, side)
    return next((it for it in every if it.environment()[_REPOSITORY].is_set), None)


def _kept(process: Process, name: str) -> float:
    """Returns how many restore points a retention variable keeps. With no number, it keeps all."""
    text = process.environment()[name].presumed or ""
    return float(text) if text.isdecimal() else float("inf")
