"""Finds why a container restarts, from its status, its probes' events and its last log."""

import re
from datetime import timedelta

from agent_stack.policies.kube import is_terminating, name_of

from ...live.applications import backup_schedules
from ...live.cluster import Refused
from ...live.fixes import steps
from ..check import Check, Finding, Findings, Snapshot, Symptom, fault, note
from ..snapshot import moment, time_of
from ..workloads import Container, containers
from . import database_not_ready, grace_period_expired, litellm

_RECENT = timedelta(minutes=15)
_STOPPED_BY_A_SIGNAL = (0, 137, 143)
# A startup probe fails a few times in every healthy start, so only its kill counts.
_FATAL_PROBE = re.compile("failed (liveness|startup) probe|^Liveness probe failed")
_NOT_PID_1 = re.compile("can only run as pid 1")
_WRONG_PASSWORD = re.compile("password authentication failed")
_NO_DATABASE = re.compile(
    r"No PostgreSQL at|(?:ECONNREFUSED|ETIMEDOUT|CONNECT_TIMEOUT).{0,200}:5432"
    r"|(?:ENOTFOUND|EAI_AGAIN) \S*postgres|database system is (?:starting up|shutting down)"
)
_NO_SPACE = re.compile("No space left on device|ENOSPC")
_DAMAGED_STATE = re.compile(r"Ruflo's state file is damaged.*RUFLO_SET_ASIDE to (damaged-\d+)")
_RELOADING = re.compile("failed to load them earlier. Restarting")
# Node ends a crash with a stack and its own version, so the last line seldom has the cause.
_ERROR = re.compile(r"Error(?: \[\w+\])?: |\b(?:ERROR|FATAL|PANIC)\b")


def examine(container: Container, snapshot: Snapshot) -> Findings:
    if not _is_crashing(container, snapshot):
        return
    end, workload = container.last_termination, container.workload
    lead = (
        f"It exited with {end.get('exitCode')} at {end.get('finishedAt')}."
        f" Restarts: {container.status.get('restartCount', 0)}."
    )
    log = container.last_log()
    text = f"{'' if isinstance(log, Refused) else log}\n{end.get('message', '')}"
    lines = [line for line in reversed(text.splitlines()) if line.strip()]

    def logged(pattern: re.Pattern[str]) -> str:
        line = next(filter(pattern.search, lines), "")
        return line and snapshot.quote_log(line, workload.namespace)

    def found(why: str, fix: str, *follows: Symptom) -> Finding:
        cause = f"{lead} {why}"
        return fault(container.severity, cause, fix, explains=container.outage, follows=follows)

    if logged(_RELOADING) and not container.is_down:
        return  # Ruflo restarted itself on purpose, once LiteLLM was back.
    if damage := _DAMAGED_STATE.search(text):
        why = "Its state file is damaged, and it will not start over with an empty history."
        yield found(why, _replace_state(container, damage[1], snapshot))
    elif said := logged(_NOT_PID_1):
        yield found(f"s6 is not PID 1: {said}.", _give_s6_pid_1(container, snapshot))
    elif probe := _failed_probe(container, snapshot):
        yield found(*probe)
    elif said := logged(_NO_SPACE):
        full = Symptom("full", container.label)
        grow = note(
            f"Raise the size of its volume {snapshot.fixes.where(workload.rendered)}, then:"
        )
        yield found(f"A disk is full: {said}.", steps(grow, snapshot.fixes.deploy()), full)
    elif not workload.is_database and (said := logged(_WRONG_PASSWORD)):
        advice = note("PostgreSQL keeps its first password: put that back in the Secret.")
        yield found(f"PostgreSQL refuses its password: {said}.", advice)
    elif not workload.is_database and (said := logged(_NO_DATABASE)):
        yield database_not_ready.unreachable(container, f"{lead} It found no database: {said}.")
    elif said := logged(litellm.REFUSED):
        refusal = litellm.refusal(container, said)
        yield found(refusal.cause, refusal.fix, *refusal.follows)
    else:
        yield found(_end_of_log(container, log, lines, snapshot), container.show_log())


def _is_crashing(container: Container, snapshot: Snapshot) -> bool:
    end = container.last_termination
    is_stopping = is_terminating(container.pod)
    if not end or is_stopping or end.get("reason") == "OOMKilled":
        return False
    if end.get("reason") == "Completed" and container.state("terminated"):
        return False
    if grace_period_expired.expired(container, container.pod):
        return False
    # A container whose last exit was long ago is not looping, even if it is not ready now.
    is_recent = snapshot.now - moment(end.get("finishedAt")) < _RECENT
    is_backing_off = (container.state("waiting") or {}).get("reason") == "CrashLoopBackOff"
    return is_recent or is_backing_off or bool(container.state("terminated"))


def _failed_probe(container: Container, snapshot: Snapshot) -> tuple[str, str] | None:
    """Returns the cause and the fix, if a failed probe made the kubelet kill the container."""
    end = container.last_termination
    messages = [
        event.get("message", "")
        for event in container.events("Unhealthy", "Killing")
        if moment(end.get("finishedAt")) - time_of(event) < _RECENT
    ]
    fatal = next(filter(None, map(_FATAL_PROBE.search, messages)), None)
    if not fatal or end.get("exitCode") not in _STOPPED_BY_A_SIGNAL:
        return None
    kind = (fatal[1] or "liveness").lower()
    said = next((it for it in messages if it.lower().startswith(kind)), fatal.string)
    why = f"The kubelet killed it for a failed {kind} probe, not for memory: {snapshot.quote(said)}"
    if "statuscode: 403" in said:
        return f"{why}. Paperclip refuses a probe whose Host is the pod's address.", steps(
            note("The stack's probes use TCP, or Host: localhost. Drop any patch of them, then:"),
            snapshot.fixes.undo_edit(container.workload.rendered),
        )
    where = snapshot.fixes.where(container.workload.rendered, "patches")
    return f"{why}.", steps(
        note(f"If it is only slow, raise {kind}Probe.failureThreshold {where}. Its log:"),
        container.show_log(),
    )


def _give_s6_pid_1(container: Container, snapshot: Snapshot) -> str:
    rendered = container.workload.rendered
    if container.pod["spec"].get("shareProcessNamespace"):
        path = "shareProcessNamespace"
    elif container.spec.get("command"):
        path = f"containers/{container.pod['spec']['containers'].index(container.spec)}/command"
    else:
        return note("Something else runs as PID 1: use an image whose entrypoint is /init.")
    patch = f'[{{"op":"remove","path":"/spec/template/spec/{path}"}}]'
    where = snapshot.fixes.where(rendered, "patches")
    return steps(
        note(f"Remove {path.rpartition('/')[2]}, and also {where} if it is set there:"),
        snapshot.fixes.on(rendered, "patch", "--type=json", "-p", patch),
    )


def _replace_state(container: Container, file_mark: str, snapshot: Snapshot) -> str:
    """Returns both remedies. The one that loses the history is commented out, for safe pasting."""
    rendered, fixes = container.workload.rendered, snapshot.fixes
    start_empty = fixes.change(rendered, "env.RUFLO_SET_ASIDE", file_mark, "env.RUFLO_SET_ASIDE")
    name = name_of(rendered)
    return steps(
        note("To start with no history, and keep the damaged file on the volume:"),
        *(note(line.removeprefix("# ")) for line in start_empty.splitlines()),
        *(
            (note("To get the history back:"), fixes.stackctl("restore", "--app", name))
            if name in dict(backup_schedules(snapshot.rendering))
            else (note("The stack has no backups to get the history back from."),)
        ),
    )


def _end_of_log(
    container: Container, log: str | Refused, lines: list[str], snapshot: Snapshot
) -> str:
    is_killed = container.last_termination.get("exitCode") == 137
    killed = "Any SIGKILL gives 137, and nothing on record says who sent it. " if is_killed else ""
    if lines:
        namespace = container.workload.namespace
        error = next(filter(_ERROR.search, lines), lines[0])
        last_error = f"Its last error was {snapshot.quote_log(error, namespace)}. "
        ending = snapshot.quote_log(lines[0], namespace)
        return f"{killed}{last_error if error != lines[0] else ''}Its log ends: {ending}."
    if isinstance(log, Refused):
        return f"{killed}Its log cannot be read: {snapshot.quote(str(log))}."
    return f"{killed}Its log is empty."


CHECK = Check("crash-loop", containers, examine, "It is not restarting.")
