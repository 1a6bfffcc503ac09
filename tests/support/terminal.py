"""Runs a command on a pseudo-terminal, and types its answers as a user would."""

import os
import pty
import select
import subprocess
import time

from tests.support.sandbox import Result


def converse(command, env, cwd, dialogue, timeout=240):
    """Types each answer of `dialogue` once its prompt shows. The screen is the result's stdout."""
    ours, theirs = pty.openpty()
    # In a session of its own, the command cannot open the terminal that runs the tests.
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    process = subprocess.Popen(command, env=env, cwd=cwd, **streams)
    os.close(theirs)
    screen, answered, waiting = b"", 0, list(dialogue)
    deadline = time.monotonic() + timeout
    try:
        while chunk := _read(ours, screen, deadline):
            screen += chunk
            if waiting and waiting[0][0].encode() in screen[answered:]:
                os.write(ours, f"{waiting.pop(0)[1]}\r".encode())
                answered = len(screen)
        text = screen.decode().replace("\r\n", "\n")
        assert not waiting, f"it never asked {waiting[0][0]!r}:\n{text}"
        return Result(process.wait(), text, "")
    finally:
        process.kill()
        os.close(ours)


def _read(terminal, screen, deadline):
    left = deadline - time.monotonic()
    is_in_time = left > 0 and select.select([terminal], [], [], left)[0]
    assert is_in_time, f"it has not ended, and may be waiting for an answer:\n{screen!r}"
    try:
        return os.read(terminal, 4096)
    except OSError:  # Linux's way to say that the other side is closed.
        return b""
