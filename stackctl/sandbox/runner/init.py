"""Stands in for a container's first process: `python init.py PARENT_ID COMMAND...`.

When the command ends, so does everything that it started, even in a session of its own, as
Paperclip's agents are. The same happens on SIGHUP, or when the parent is gone.
"""

import ctypes
import os
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36
_FORWARDED = {signal.SIGTERM, signal.SIGINT}
_HANDLED = {signal.SIGCHLD, signal.SIGHUP, *_FORWARDED}
_KILLED = 128 + signal.SIGKILL


def _wait(parent: int, child: int) -> int:
    """Returns the command's exit status, or 137 after SIGHUP or once the parent is gone."""
    while os.getppid() == parent:
        received = signal.sigtimedwait(_HANDLED, 0.2)
        if received and received.si_signo == signal.SIGHUP:
            break
        if received and received.si_signo in _FORWARDED:
            os.kill(child, received.si_signo)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
    return _KILLED


def _kill_descendants() -> None:
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                import psutil  # Slow to import, and most commands leave nothing behind.

                # Their children then become this process's, and a later pass kills them.
                for process in psutil.Process().children():
                    process.kill()
                os.wait()
    except ChildProcessError:
        return


def main() -> int:
    parent, *command = sys.argv[1:]
    # Orphans then become this process's children, and not the machine's.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
    defaults = {signal.SIGPIPE, signal.SIGXFSZ, *_HANDLED}
    try:
        child = os.posix_spawnp(command[0], command, os.environ, setsigmask=(), setsigdef=defaults)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        return _wait(int(parent), child)
    finally:
        _kill_descendants()


if __name__ == "__main__":
    sys.exit(main())
