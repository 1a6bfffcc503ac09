"""How Pulumi is started and stopped, with a script in its place that counts its signals."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from agent_stack.policies.config import CONFIG_VARIABLE
from stackctl.adoption.pulumi_commands import Engine
from stackctl.errors import BadInput
from stackctl.project import pack
from stackctl.project.engine.planned_update import open_planned_update
from stackctl.project.engine.process import Pulumi
from stackctl.project.stack_files import find_stack
from tests.support.sandbox import wait_for
from tests.support.stacks import ROOT

pytestmark = pytest.mark.slow

DEV = Pulumi(find_stack(None, ROOT / "Pulumi.dev.yaml"), "dev")
COUNTER = """
import pathlib, signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
pathlib.Path(sys.argv[2]).touch()
while not got:
    time.sleep(0.01)
time.sleep(0.3)
print(got)
sys.exit(8)
"""
CALLER = """
import sys
from stackctl.project.engine.process import Cancelled
from tests.stackctl.project.engine.test_process import DEV
try:
    DEV.stream("up", sys.argv[1])
except Cancelled as cancelled:
    sys.exit(cancelled.exit_status)
"""


@pytest.fixture
def pulumi_is(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(source):
        (tmp_path / "pulumi").write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / "pulumi").chmod(0o755)

    return install


def test_a_missing_pulumi_is_named(pulumi_is):
    with pytest.raises(BadInput, match="no `pulumi` on the PATH"):
        DEV.export()


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["tty", "ci"]
)
def test_a_signal_arrives_once_and_pulumi_is_waited_for(pulumi_is, tmp_path, send, number):
    pulumi_is(COUNTER)
    ready = tmp_path / "ready"
    command = [sys.executable, "-c", CALLER, str(ready)]
    caller = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, process_group=0)
    wait_for(lambda: ready.exists())
    # Held back for a moment, since two signals that arrive together count as one.
    caller.send_signal(signal.SIGSTOP)
    send(caller.pid, number)
    time.sleep(0.1)
    caller.send_signal(signal.SIGCONT)
    assert caller.communicate(timeout=30)[1] == f"[{number}]\n"
    assert caller.returncode == 8


def test_a_pulumi_that_logs_no_events_has_not_previewed(pulumi_is):
    pulumi_is("print('{}')")
    with open_planned_update(DEV, [], {}) as deployment:
        assert deployment.preview().exit_status == 1


def test_the_event_log_and_the_plan_are_in_no_folder(pulumi_is, capfd):
    pulumi_is(
        "import os, sys\n"
        "files = [it.partition('=')[2] for it in sys.argv if 'event-log' in it or '-plan' in it]\n"
        "print([os.stat(it).st_nlink for it in files] or {})"
    )
    with open_planned_update(DEV, [], {}) as deployment:
        deployment.preview()
    assert capfd.readouterr() == ("", "[0, 0]\n")


def test_a_package_with_no_checkout_gets_a_pack_that_names_its_virtualenv(
    pulumi_is, tmp_path, monkeypatch, capfd
):
    installed = tmp_path / "site-packages/policies"
    installed.mkdir(parents=True)
    shutil.copy(pack.SOURCE / "PulumiPolicy.yaml", installed)
    monkeypatch.setattr(pack, "SOURCE", installed)
    pulumi_is(
        "import pathlib, sys, yaml\n"
        "(folder,) = (pathlib.Path(it[14:]) for it in sys.argv if '--policy-pack=' in it)\n"
        "runtime = yaml.safe_load((folder / 'PulumiPolicy.yaml').read_text())['runtime']\n"
        "print((folder / runtime['options']['virtualenv']).resolve())"
    )
    with open_planned_update(DEV, [], {}) as deployment:
        assert deployment.update() == 0
    assert os.path.realpath(sys.prefix) == capfd.readouterr().err.strip()
    assert not deployment.pack.exists()


def test_the_deploy_of_an_adoption_gets_the_policy_config_of_its_plan(pulumi_is, tmp_path, capfd):
    pulumi_is(f"import os\nprint(os.environ[{CONFIG_VARIABLE!r}])")
    Engine(DEV.stack_file, DEV.stack).up(None, tmp_path / "levels.yaml")
    assert capfd.readouterr().err == f"{tmp_path}/levels.yaml\n"
