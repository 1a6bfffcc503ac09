"""Makes Paperclip accounts from inside its pod, so that sign-up never has to be opened."""

import json
import re
from importlib.resources import files

from ..errors import BadInput, Failure
from ..live.redaction import HIDDEN
from .container import ReadyContainer
from .login import Login
from .paperclip import run_script

# The image starts the server with the same loader, since its own packages are TypeScript there.
_SCRIPT = """
cd server
node --import ./node_modules/tsx/dist/loader.mjs --input-type=module -e "$1"
"""
HAS_ADMIN = (
    "Paperclip already has an admin. To add a person, use --teammate."
    " For a lost password, use --reset-password"
)


def prepare_admin(paperclip: ReadyContainer, login: Login) -> str:
    """Gives the future admin an account with no rights yet, and returns Paperclip's URL.

    It takes over an account with the same address, such as the one of an interrupted run.
    """
    return _request(paperclip, "prepare-admin", login)


def claim_instance(paperclip: ReadyContainer, login: Login) -> None:
    """Makes the account the first admin, unless there is one already."""
    _request(paperclip, "claim", login)


def add_account(paperclip: ReadyContainer, login: Login) -> str:
    """Makes an account with no rights, and returns Paperclip's URL."""
    return _request(paperclip, "add", login)


def reset_password(paperclip: ReadyContainer, login: Login) -> str:
    """Sets an account's password, ends its sessions and API keys, and returns Paperclip's URL."""
    return _request(paperclip, "reset", login)


def _request(paperclip: ReadyContainer, action: str, login: Login) -> str:
    program = files(__package__).joinpath("accounts.mjs").read_text()
    name = login.email.partition("@")[0]
    request = {"action": action, "email": login.email, "name": name, "password": login.password}
    done = run_script(paperclip, _SCRIPT, program, stdin=json.dumps(request))
    found = re.search(r"^result:(\{.*\})$", done.stdout, re.MULTILINE)
    result = json.loads(found[1]) if found else {}
    match result.get("outcome"):
        case "done":
            return str(result.get("url", ""))
        case "has-admin":
            raise Failure(HAS_ADMIN)
        case "has-account":
            raise Failure(
                f"{login.email} already has an account. For a new password, use --reset-password"
            )
        case "no-account":
            raise BadInput(f"Paperclip has no account for {login.email}")
    # Node.js prints a line of source before the error itself, which would fill the quote.
    error = re.search(r"^\w*Error\b.*", done.stderr, re.MULTILINE)
    said = result.get("message") or (error[0] if error else done.stderr)
    raise Failure(
        f"Paperclip did not change the account of {login.email}:"
        f" {paperclip.quote(said.replace(login.password, HIDDEN))}\n"
        'If `stackctl doctor` finds no cause, see "The first admin" in docs/hardening.md.'
    )
