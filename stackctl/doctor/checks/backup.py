"""Finds a backup schedule that is suspended, has just failed, or is overdue."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from agent_stack.policies.kube import Manifest, describe, metadata_of

from ...live.applications import backup_schedules
from ...live.fixes import steps
from ..check import Check, Findings, Snapshot, Symptom, fault, note
from ..snapshot import moment

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_NAMED = {"@hourly": _HOUR, "@daily": _DAY, "@weekly": 7 * _DAY, "@monthly": 31 * _DAY}


def longest_gap(schedule: str) -> timedelta:
    """Returns an upper bound on the time between two runs, from the coarsest cron field set."""
    if schedule in _NAMED:
        return _NAMED[schedule]
    _, hour, day, month, weekday = (field not in ("*", "?") for field in schedule.split())
    gaps = (month, 366 * _DAY), (day, 62 * _DAY), (weekday, 7 * _DAY), (hour, _DAY)
    return next((gap for is_set, gap in gaps if is_set), _HOUR)


def _schedules(snapshot: Snapshot) -> Iterator[tuple[str, tuple[str, Manifest]]]:
    for application, rendered in backup_schedules(snapshot.rendering):
        if not rendered["spec"].get("suspend"):
            yield describe(rendered), (application, rendered)


def examine(schedule: tuple[str, Manifest], snapshot: Snapshot) -> Findings:
    application, rendered = schedule
    live, fixes = snapshot.deployed(rendered), snapshot.fixes
    spec, status = live["spec"], live.get("status", {})
    succeeded, started = status.get("lastSuccessfulTime"), status.get("lastScheduleTime")
    last = f"The last good one was at {succeeded}." if succeeded else "None has ever succeeded."
    running_time = timedelta(seconds=spec["jobTemplate"]["spec"].get("activeDeadlineSeconds", 0))
    age = snapshot.now - moment(succeeded or metadata_of(live)["creationTimestamp"])
    is_stale = age > longest_gap(rendered["spec"]["schedule"]) + running_time
    found = partial(fault, "failed" if is_stale else "warning")
    run_one = steps(
        note("This saves a restore point, or says why it cannot:"),
        fixes.stackctl("backup", "now", "--app", application),
    )
    blocked = [Symptom("unstarted", describe(live))]
    if spec.get("suspend"):
        resume = fixes.on(live, "patch", "-p", '{"spec":{"suspend":false}}')
        yield found(f"Scheduled backups are suspended. {last}", resume)
    elif is_stale:
        yield found(f"Scheduled backups are stale. {last}", run_one, follows=blocked)
    elif moment(started) > moment(succeeded) and not status.get("active"):
        yield found(f"The backup of {started} failed. {last}", run_one, follows=blocked)


CHECK = Check("backup", _schedules, examine, "No scheduled backup is overdue.")
