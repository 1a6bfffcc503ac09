"""Finds what stops the hermes agents of `litellmAgents`: no install, or a broken session id."""

from agent_stack.policies.kube import containers_of

from ..check import Check, Findings, Snapshot, failed, note, warning
from ..database import Database
from ..snapshot import Inconclusive
from ..workloads import Container, LiveWorkload, workloads_where

# These repeat the component's constants, since importing the components is slow.
INIT_CONTAINER, HERMES_COMMAND = "hermes-init", "/paperclip/agent-bin/bin/hermes"
# The display id is cut short in healthy rows too, so only the id used to resume is tested.
_IS_BROKEN = (
    "adapter_type = 'hermes_local' AND session_params_json->>'sessionId'"
    " !~ '^([0-9]{8}_[0-9]{6}_[A-Za-z0-9_-]{4,}|[0-9a-fA-F-]{36})$'"
)
BROKEN_SESSIONS = (
    "SELECT (SELECT name FROM agents WHERE id = agent_id) || ': ' || task_key"
    f" FROM agent_task_sessions WHERE {_IS_BROKEN} ORDER BY updated_at DESC"
)
REPAIR = (
    "UPDATE agent_task_sessions SET session_params_json = NULL, session_display_id = NULL"
    f" WHERE {_IS_BROKEN}"
)


def _install(paperclip: LiveWorkload, snapshot: Snapshot) -> Findings:
    installer = Container(paperclip, INIT_CONTAINER)
    if not installer.spec:
        raise Inconclusive  # The setting awaits `pulumi up`.
    match paperclip.server.run("test", "-x", HERMES_COMMAND).exit_status:
        case 0:
            return
        case 1:
            cause = f"hermes is not installed at {HERMES_COMMAND}, so every hermes agent fails."
        case _:
            raise Inconclusive
    yield failed(
        cause,
        note("See why. The install needs the internet, or a mirror: docs/agent-keys.md."),
        installer.show_log(),
        note("A restart installs it, and interrupts running agents."),
        snapshot.fixes.on(paperclip.rendered, "rollout restart"),
    )


def _sessions(paperclip: LiveWorkload, snapshot: Snapshot) -> Findings:
    database = Database.of(paperclip)
    if tasks := database.rows(BROKEN_SESSIONS):
        cause = (
            "Tasks of hermes agents hold a session id that hermes never gave out, and resuming one"
            f" fails with `Session not found`. Tasks: {len(tasks)}."
            f" {snapshot.quote(', '.join(tasks))}"
        )
        first = note("First turn Persist session off on each of these agents, or it comes back.")
        yield warning(cause, first, database.fix(REPAIR))


_with_hermes = workloads_where(lambda it: INIT_CONTAINER in containers_of(it.rendered))
CHECKS = (
    Check("hermes-install", _with_hermes, _install, "hermes is installed."),
    Check("hermes-sessions", _with_hermes, _sessions, "No hermes task holds a broken session id."),
)
