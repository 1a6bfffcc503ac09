"""Creates the invite for Paperclip's first admin, with Paperclip's own CLI."""

import json
import re
from typing import NamedTuple

from ..errors import Failure
from .container import ReadyContainer
from .paperclip import run_script

# The CLI insists on a config file. The database and the URL still come from the environment.
_CONFIG = {
    "$meta": {"version": 1, "updatedAt": "2026-01-01T00:00:00Z", "source": "configure"},
    "database": {"mode": "postgres"},
    "logging": {"mode": "file"},
    "server": {"deploymentMode": "authenticated"},
}
# The last line is what `pnpm paperclipai` runs, without corepack's download of pnpm.
_SCRIPT = """
printf %s "$1" >"$HOME/config.json"
node cli/node_modules/tsx/dist/cli.mjs cli/src/index.ts auth bootstrap-ceo -c "$HOME/config.json"
"""


class Invite(NamedTuple):
    """A link that makes whoever opens it the first admin, and the time at which it expires."""

    url: str
    expires: str


def create_invite(paperclip: ReadyContainer) -> Invite:
    """Creates an invite, revoking any other. The CLI always exits 0, so its text decides."""
    done = run_script(paperclip, _SCRIPT, json.dumps(_CONFIG))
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
        "With --email, this command makes the admin's account without an invite."
    )
