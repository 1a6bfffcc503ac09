"""The doctor knows what Ruflo's start scripts say."""

import subprocess

import pytest

from stackctl.doctor.checks import crash_loop
from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure
from tests.support.stacks import ROOT

SCRIPTS = ROOT / "components/scripts/ruflo"


@pytest.mark.slow
def test_the_value_that_the_doctor_reads_from_the_log_sets_a_damaged_file_aside(tmp_path):
    def start(**variables):
        command = [ensure(tools.PAPERCLIP) / "node", SCRIPTS / "check-state.cjs"]
        env = {"RVF_DB_PATH": tmp_path, **variables}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    (tmp_path / "ruvocal.rvf.json").write_text('{"collections": {')
    found = crash_loop._DAMAGED_STATE.search(start().stderr)
    assert start(RUFLO_SET_ASIDE=found[1]).returncode == 0


def test_a_restart_for_the_model_list_is_recognised():
    assert crash_loop._RELOADING.search((SCRIPTS / "retry-models.cjs").read_text())
