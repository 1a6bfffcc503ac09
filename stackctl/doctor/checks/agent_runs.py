"""Checks that the last run of a Claude agent succeeded, according to Paperclip's database."""

from ..check import Check, Findings, Snapshot, note, warning
from ..database import Database
from ..snapshot import Inconclusive
from ..workloads import LiveWorkload, workloads_where

LAST_RUN = (
    "SELECT r.status FROM heartbeat_runs r JOIN agents a ON a.id = r.agent_id"
    " WHERE a.adapter_type = 'claude_local' AND r.status IN ('succeeded', 'failed', 'timed_out')"
    " ORDER BY r.created_at DESC LIMIT 1"
)


def examine(paperclip: LiveWorkload, snapshot: Snapshot) -> Findings:
    if not (statuses := Database.of(paperclip).rows(LAST_RUN)):
        raise Inconclusive  # A new instance has had no run, and that is no fault.
    if statuses != ["succeeded"]:
        yield warning(
            f"The last run of a Claude agent ended as {snapshot.quote(statuses[0])}.",
            note("Open the run in Paperclip. If its API key is refused, see docs/agent-keys.md."),
            note("If a subscription's sign-in has lapsed, renew it under Connections."),
        )


_paperclips = workloads_where(lambda it: it.is_paperclip)
CHECK = Check("agent-runs", _paperclips, examine, "The last run of a Claude agent succeeded.")
