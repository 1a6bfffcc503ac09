"""Creates the invite for Paperclip's first admin, with Paperclip's own CLI."""

import json
import re
from typing import NamedTuple

from agent_stack.policies.kube import name_of

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.applications import PAPERCLIP_CONTAINER, databases_of, is_paperclip
from .container import ReadyContainer, ready_container

_SECONDS = 120
# The CLI insists on a config file. The database and the URL still come from the environment.
_CONFIG = {
    "$meta": {"version": 1, "updatedAt": "2026-01-01T00:00:00Z", "source": "configure"},
    "database": {"mode": "postgres"},
    "logging": {"mode": "file"},
    "server": {"deploymentMode": "authenticated"},
}
# A server that found the file would look for its master key and uploads elsewhere. And exec may
# be root, whose files the server could not change. So the CLI gets a home that is thrown away.
# The last line is what `pnpm paperclipai` runs, without corepack's download of pnpm.
_SCRIPT = """
set -e
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
printf %s "$1" >"$home/config.json"
export HOME="$home" PAPERCLIP_HOME="$home" NO_COLOR=1
node cli/node_modules/tsx/dist/cli.mjs cli/src/index.ts auth bootstrap-ceo -c "$home/config.json"
"""


class Invite(NamedTuple):
    """A link that makes whoever opens it the first admin, and the time at which it expires."""

    url: str
    expires: str


def paperclip_container(stack: LiveStack) -> ReadyContainer:
    """Returns the container of the stack's one Paperclip server, or says why it is not ready."""
    rendering = stack.resolution.rendering
    servers = [it for it in stack.rendered("Deployment") if is_paperclip(it, rendering)]
    if not servers:
        raise stack.lacks("Paperclip", "a paperclip section", "a Paperclip")
    if len(servers) > 1:
        raise BadInput(
            f"the stack has more than one Paperclip: {', '.join(map(name_of, servers))}."
            " In each, the first person to sign up in the web UI can claim the instance"
        )
    # The database is checked first, as the server is never ready without it.
    for database in filter(None, map(stack.cluster.live, databases_of(servers[0], rendering))):
        if not database["status"].get("readyReplicas"):
            raise Failure(f"the database, {name_of(database)}, is down: `stackctl doctor` says why")
    return ready_container(stack.cluster, servers[0], PAPERCLIP_CONTAINER)


def create_invite(paperclip: ReadyContainer) -> Invite:
    """Creates an invite, revoking any other. The CLI always exits 0, so its text decides."""
    done = paperclip.run("sh", "-c", _SCRIPT, "sh", json.dumps(_CONFIG), seconds=_SECONDS)
    output = done.stdout + done.stderr
    if found := re.search(r"Invite URL: (https?://[!-~]+)\s.*?Expires: ([-\w:.]+)", output, re.S):
        return Invite(*found.groups())
    if "already has an admin" in output:
        raise Failure("Paperclip already has an admin, who can invite others from the web UI")
    if "Could not create bootstrap invite" in output:
        raise Failure("the database is down, or refuses Paperclip: `stackctl doctor` says why")
    raise Failure(
        f"Paperclip's CLI gave no invite (exit status {done.exit_status}):"
        f" {paperclip.quote(output)}\n"
        "The first person to sign up in the web UI can claim the instance instead."
    )
