"""The tests that fork do so in a new process, because pytest's own may have threads."""

import json
import os
import subprocess
import sys
import threading

import pytest

from stackctl.manifests.parallel import parallel_map
from tests.support.manifests import CLAIM, OUTAGE

needs_two_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it would not fork"
)

# Each process waits at its first item for the other, so both are sure to take part.
BOTH_WORK = """
import os, sys
from stackctl.manifests.parallel import parallel_map

parent, pipes, started = os.getpid(), (os.pipe(), os.pipe()), []

def work(item):
    is_child = os.getpid() != parent
    if not started:
        started.append(os.write(pipes[is_child][1], b"."))
        os.read(pipes[not is_child][0], 1)
    if is_child and sys.argv[1] == "raise":
        raise ValueError
    if is_child and sys.argv[1] == "die":
        os.kill(os.getpid(), 9)
    return item, is_child

items, by_child = zip(*parallel_map(work, range(3000)))
print(items == tuple(range(3000)), any(by_child))
"""

# The parent takes no batch, so everything that it reports has come through a pickle.
CHILD_WORKS = """
import os, sys
from stackctl import cli
from stackctl.manifests import parallel

def fork(fork=os.fork):
    if child := fork():
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    return child

def share(function, batches, share=parallel._share):
    done = share(function, batches)
    print("shared", len(done) == len(batches), file=sys.stderr)
    return done

if sys.argv[1] == "fork":
    os.fork, parallel._share = fork, share
    parallel._MANY_ITEMS = 2
sys.exit(cli.main(["check", "--format", "json", "."]))
"""


def python(program, argument, **options):
    command = [sys.executable, "-c", program, argument]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


@needs_two_cores
@pytest.mark.parametrize(("child", "helps"), [("work", True), ("raise", False), ("die", False)])
def test_the_results_are_whole_and_in_order_whatever_the_child_does(child, helps):
    done = python(BOTH_WORK, child)
    assert (done.stdout, done.stderr) == (f"True {helps}\n", "")


@needs_two_cores
def test_check_reports_the_same_with_a_second_process(tmp_path):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "sepc": {}}
    items = f"apiVersion: v1\nkind: List\nitems:\n- {json.dumps(pod)}\n"
    files = {"a.yaml": OUTAGE, "b.yaml": f"{CLAIM}\n[", "c.json": json.dumps(pod), "d.yaml": items}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    alone, shared = (python(CHILD_WORKS, how, cwd=tmp_path) for how in ("alone", "fork"))
    report = json.loads(alone.stdout)
    assert {each["file"] for each in report["findings"] + report["problems"]} >= files.keys()
    assert (shared.stdout, shared.returncode) == (alone.stdout, alone.returncode)
    assert "shared True" in shared.stderr
    assert "shared False" not in shared.stderr


@needs_two_cores
def test_a_process_that_inherits_an_ignored_sigchld_still_gets_its_results():
    program = """
import signal
from stackctl.manifests.parallel import parallel_map
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(len(parallel_map(abs, range(3000))))
"""
    assert python(program, "").stdout == "3000\n"


def test_a_process_with_threads_does_not_fork(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"))
    finished = threading.Event()
    threading.Thread(target=finished.wait).start()
    try:
        assert parallel_map(abs, range(3000)) == list(range(3000))
    finally:
        finished.set()
