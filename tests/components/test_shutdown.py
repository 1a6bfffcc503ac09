"""A program that the engine interrupts after a failed resource prints no traceback."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from components.core.shutdown import silence_interrupts
from tests.support.sandbox import wait_for

# The program stalls once its resource has failed, so the engine's signal always finds it running.
SLOW_TO_END = """
    import asyncio, atexit, pathlib, time
    from components import Component

    atexit.register(pathlib.Path("cleaned-up").touch)
    metadata = {"name": "Not_A_Name", "namespace": "default"}
    refused = Component("Example", "example", None, None).declare(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    )
    outcome = asyncio.ensure_future(refused.resource.urn.future())
    outcome.add_done_callback(lambda _: time.sleep(30))
"""


def test_a_failed_deploy_shows_its_cause_and_no_traceback(sandbox):
    program = sandbox.program(SLOW_TO_END)
    failed = program.up(check=False)
    assert failed.returncode
    assert '"Not_A_Name" is invalid' in failed.output, failed.output
    assert "Traceback" not in failed.output, failed.output
    assert wait_for(lambda: (program.folder / "cleaned-up").exists())


@pytest.fixture
def under_pulumi(monkeypatch):
    monkeypatch.setattr(sys, "orig_argv", ["python", "-u", "/bin/pulumi-language-python-exec"])
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, former)


def test_a_process_that_pulumi_did_not_start_keeps_its_tracebacks(under_pulumi):
    sys.orig_argv = ["python", "-m", "stackctl", "check"]
    silence_interrupts()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_program_keeps_its_own_handler(under_pulumi):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    silence_interrupts()
    assert signal.getsignal(signal.SIGINT) is signal.SIG_IGN


def test_only_the_main_thread_sets_the_handler(under_pulumi):
    with ThreadPoolExecutor() as threads:
        threads.submit(silence_interrupts).result()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    silence_interrupts()
    assert signal.getsignal(signal.SIGINT) is not signal.default_int_handler
