"""The doctor renders the program in a child process, and either of the two can die first."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def doctor_on(folder, program):
    (folder / "Pulumi.yaml").write_text("name: theirs\nruntime: python\n")
    (folder / "test.yaml").write_text("config: {}\n")
    (folder / "__main__.py").write_text(program)
    command = [sys.executable, "-m", "stackctl", "doctor", "--config", "test.yaml"]
    with subprocess.Popen(
        command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as doctor:
        try:
            yield doctor
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(doctor.pid, signal.SIGKILL)


def test_a_killed_doctor_leaves_no_process_that_holds_its_output_open(tmp_path):
    with doctor_on(tmp_path, "import time\nprint('started', flush=True)\ntime.sleep(99)") as doctor:
        assert doctor.stderr.readline() == "started\n"
        doctor.kill()
        assert doctor.communicate(timeout=30) == (None, "")


def test_a_program_that_ends_its_process_gives_an_error_and_no_traceback(tmp_path):
    with doctor_on(tmp_path, "import os\nos._exit(3)") as doctor:
        _, said = doctor.communicate(timeout=60)
    assert (doctor.returncode, said.count("\n")) == (2, 1), said
    assert "the program of the stack" in said
