"""Keeps a Python traceback from burying the cause of a failed deploy.

When a resource fails, the engine sends SIGINT to the program, which may not have ended yet.
Pulumi's runner does not catch the `KeyboardInterrupt`, and the engine shows all that Python prints.
"""

import os
import signal
import sys
import threading
from typing import NoReturn

_RUNNER = "pulumi-language-python-exec"
_STDERR = 2


def silence_interrupts() -> None:
    """Makes SIGINT end the program with no traceback. Its `finally` and `atexit` code still runs.

    It leaves alone a program that has a handler of its own, and a process that Pulumi did not
    start, such as `stackctl` or one that uses the Automation API.
    """
    if (
        any(argument.endswith(_RUNNER) for argument in sys.orig_argv)
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    ):
        signal.signal(signal.SIGINT, _interrupt_silently)


def _interrupt_silently(_number: int, _frame: object) -> NoReturn:
    # Replacing `sys.stderr` is not enough, because Python puts it back as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)
    raise KeyboardInterrupt
