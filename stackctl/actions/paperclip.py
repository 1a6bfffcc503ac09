"""Finds Paperclip's container, and runs Paperclip's own code in it."""

from agent_stack.policies.kube import name_of

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.applications import PAPERCLIP_CONTAINER, databases_of
from ..live.cluster import Executed
from .container import ReadyContainer, ready_container

_SECONDS = 120
# An exec may be root, whose files the server could not change. And a server that found a config
# file in its home would look for its master key and uploads elsewhere.
_IN_A_TEMPORARY_HOME = """
set -e
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
export HOME="$home" PAPERCLIP_HOME="$home" TMPDIR="$home" NO_COLOR=1
"""


def paperclip_container(stack: LiveStack, wanted: str | None = None) -> ReadyContainer:
    """Returns the container of the only Paperclip, or the wanted one, or says why it is down."""
    rendering, every = stack.resolution.rendering, stack.paperclips()
    if not every:
        raise stack.lacks("Paperclip", "a paperclip section", "a Paperclip")
    servers = [it for it in every if wanted in (None, name_of(it))]
    if len(servers) != 1:
        trouble = "more than one Paperclip" if servers else "no Paperclip of that name"
        names = ", ".join(map(name_of, every))
        raise BadInput(f"the stack has {trouble}: choose one of {names} with --app")
    # The database is checked first, as the server is never ready without it.
    for database in filter(None, map(stack.cluster.live, databases_of(servers[0], rendering))):
        if not database["status"].get("readyReplicas"):
            raise Failure(f"the database, {name_of(database)}, is down: `stackctl doctor` says why")
    return ready_container(stack.cluster, servers[0], PAPERCLIP_CONTAINER)


def run_script(
    paperclip: ReadyContainer, script: str, argument: str, stdin: str | None = None
) -> Executed:
    """Runs a shell script in the image's `/app`, with a home that is then thrown away.

    The script and its argument reach the API server's audit log, so a secret must go in `stdin`.
    """
    command = ("sh", "-c", _IN_A_TEMPORARY_HOME + script, "sh", argument)
    return paperclip.run(*command, stdin=stdin, seconds=_SECONDS)
