"""Checks that the last run of a Claude agent succeeded, according to Paperclip's database."""

from ..check import Check, Findings, Snapshot, note, warning
from ..database import Database
from ..workloads import LiveWorkload, workloads_where

LAST_RUN = (
    "SELECT r.status FROM heartbeat_runs r JOIN agents a ON a.id = r.agent_id"
    " WHERE a.adapter_type = 'claude_local' AND r.status IN ('succeeded', 'failed', 'timed_out')"
    " ORDER BY r.created_at DESC LIMIT 1"
)


def examine(paperclip: LiveWorkload, snapshot: Snapshot) -> Findings:
    match Database.of(paperclip).rows(LAST_RUN):
        case ["succeeded"]:
            return
        case []:
            cause = "No Claude agent has finished a run yet."
            fix = "In Paperclip, connect Claude under Connections, and give an agent a small task."
        case [status, *_]:
            cause = f"The last run of a Claude agent ended as {snapshot.quote(status)}."
            fix = (
                "Open the run in Paperclip. If the sign-in has lapsed, renew it under Connections."
            )
    yield warning(cause, note(fix))


_paperclips = workloads_where(lambda it: it.is_paperclip)
CHECK = Check("agent-runs", _paperclips, examine, "The last run of a Claude agent succeeded.")
