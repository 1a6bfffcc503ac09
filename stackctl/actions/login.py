"""Gets the email address and password for a Paperclip account from the user."""

import re
import secrets
import sys
from dataclasses import dataclass, field

from ..errors import BadInput
from ..terminal import ask, ask_secretly, printable

DEFAULT_EMAIL = "admin@paperclip.invalid"
"""Paperclip sends no mail, so the address only has to look like one."""
_EMAIL = re.compile(
    r"[\w'+-]+(\.[\w'+-]+)*@([a-z0-9][a-z0-9-]*\.)+[a-z]{2,}", re.ASCII | re.IGNORECASE
)
_SHORTEST, _LONGEST = 8, 128


@dataclass(frozen=True)
class Login:
    """What a person types to sign in to Paperclip."""

    email: str
    password: str = field(repr=False)
    is_generated: bool = False
    """Whether the password was made up here, so that the user has yet to see it."""


def checked_email(text: str) -> str:
    """Returns the address in lower case, as Paperclip stores it."""
    if not _EMAIL.fullmatch(text):
        raise BadInput(f'"{printable(text)}" is not an email address, such as you@example.com')
    return text.lower()


def read_login(email: str | None, *, password_on_stdin: bool) -> Login:
    """Asks on a terminal for what was not given. Elsewhere it generates the password."""
    can_ask = sys.stdin.isatty()
    if not email and can_ask:
        email = ask(f"The admin's email address, to sign in with [{DEFAULT_EMAIL}]:")
    email = checked_email(email or DEFAULT_EMAIL)
    if can_ask:
        password = _ask_for_password(email)
    else:
        password = _password_from_stdin() if password_on_stdin else None
    if password is None:
        return Login(email, secrets.token_hex(16), is_generated=True)
    return Login(email, password)


def _ask_for_password(email: str) -> str | None:
    if not (password := ask_secretly(f"A password for {email} (Enter generates one): ")):
        return None
    if _checked_password(password) != ask_secretly("The same again: "):
        raise BadInput("the two passwords differ. Nothing was changed")
    return password


def _password_from_stdin() -> str:
    try:
        password = sys.stdin.buffer.read().decode().rstrip("\r\n")
    except UnicodeDecodeError:
        raise BadInput("the password on stdin is not UTF-8 text") from None
    if "\n" in password:
        raise BadInput("stdin must hold the password alone, on one line")
    return _checked_password(password)


def _checked_password(password: str) -> str:
    if not _SHORTEST <= len(password) <= _LONGEST:
        raise BadInput(f"Paperclip needs a password of {_SHORTEST} to {_LONGEST} characters")
    return password
