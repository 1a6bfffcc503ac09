import io
import os
import pty
import subprocess
import sys

import pytest

from stackctl.actions.login import DEFAULT_EMAIL, read_login
from stackctl.cli import main
from stackctl.errors import BadInput

ASK = """
from stackctl.actions.login import read_login
login = read_login(None, password_on_stdin=False)
print(login.email, login.is_generated or login.password)
"""


def on_a_terminal(*answers):
    """Types each answer once its prompt shows. Returns the result, and what the screen showed."""
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ASK], start_new_session=True, **streams) as child:
        screen = b""
        for prompt, answer in zip(
            (b"email address", b"generates", b"again"), answers, strict=False
        ):
            while prompt not in screen:
                screen += os.read(keyboard, 1000)
            os.write(keyboard, f"{answer}\n".encode())
        result = child.stdout.read().decode().split()
    os.write(terminal, b"the end")
    while b"the end" not in screen:
        screen += os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    return result, screen.decode()


def test_a_terminal_is_asked_and_never_shows_the_password():
    result, screen = on_a_terminal("Me@example.test", "long-enough", "long-enough")
    assert result == ["me@example.test", "long-enough"]
    assert "long-enough" not in screen


def test_enter_takes_the_default_address_and_generates_the_password():
    assert on_a_terminal("", "")[0] == [DEFAULT_EMAIL, "True"]


def test_a_mistyped_password_is_refused():
    result, screen = on_a_terminal("", "long-enough", "long-enuogh")
    assert (result, "the two passwords differ" in screen) == ([], True)


@pytest.mark.parametrize(
    ("stdin", "says"),
    [
        (b"", "8 to 128"),
        (b"1234567\n", "8 to 128"),
        (b"x" * 129, "8 to 128"),
        (b"first-line\nsecond-line\n", "on one line"),
        (b"\xff" * 9, "not UTF-8"),
    ],
)
def test_an_unfit_password_on_stdin_is_refused(monkeypatch, stdin, says):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
    with pytest.raises(BadInput, match=says):
        read_login(None, password_on_stdin=True)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--email", "me@localhost"], "is not an email address"),
        (["--email", ""], "is not an email address"),
        (["--teammate"], "with --email"),
        (["--reset-password"], "with --email"),
    ],
)
def test_bad_flags_are_refused_before_the_cluster_is_asked(capsys, flags, says):
    assert main(["bootstrap-admin", "--stack", "dev", *flags]) == 2
    assert says in capsys.readouterr().err
