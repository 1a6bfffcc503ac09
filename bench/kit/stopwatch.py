"""Runs a command, with all its output on stderr, and prints its seconds and its peak memory.

This is a small process of its own, because a child's peak memory is never reported as lower than
its parent's size.
"""

import os
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    onto_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=onto_stderr)
    _, status, usage = os.wait4(child, 0)
    print(time.perf_counter() - started, usage.ru_maxrss)
    sys.exit(os.waitstatus_to_exitcode(status))
