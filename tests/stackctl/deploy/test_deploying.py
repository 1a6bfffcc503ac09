"""`stackctl preview` and `up`, with the real engine, on the dev stack in a namespace of its own."""

import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from stackctl.cli import main
from stackctl.live.cluster import Cluster
from stackctl.live.hold import POINT, Hold
from tests.support.recordings import NEW_IMAGE, edited
from tests.support.sandbox import wait_for

NAMESPACE = "previewed"
KEYS = {name: {"existing": "backup"} for name in ("password", "accessKeyId", "secretAccessKey")}
UPGRADE = {"paperclip": {"image": NEW_IMAGE}, "backup": {"bucket": "backups", **KEYS}}


@pytest.fixture(scope="module")
def deployed(sandbox):
    program = edited(sandbox.project("dev"), paperclip={"namespace": NAMESPACE})
    with pytest.MonkeyPatch.context() as patch:
        program.enter(patch)
        assert main(["up", "--stack", "dev", "--yes"]) == 0
    return program


@pytest.fixture
def stackctl(dev, stackctl):
    return stackctl


@pytest.fixture
def unschedulable(sandbox, deployed, dev):
    """Settings whose rollout never ends. The Deployment is put back after the test."""
    yield edited(dev, paperclip={"nodeSelector": {"no": "node"}})
    resources = json.loads(state(deployed))["checkpoint"]["latest"]["resources"]
    (recorded,) = (it for it in resources if it["type"].endswith(":Deployment"))
    as_pulumi = f"--field-manager={recorded['outputs']['__fieldManager']}"
    manifest = json.dumps(recorded["inputs"])
    sandbox.kubectl("apply", "--server-side", as_pulumi, "-f-", input=manifest)
    sandbox.kubectl("-n", NAMESPACE, "rollout", "status", "deployment/paperclip", "--timeout=60s")


@pytest.fixture
def unchanged(sandbox):
    def generation():
        return sandbox.get("deployment", "paperclip", NAMESPACE)["metadata"]["generation"]

    before = generation()
    yield
    assert generation() == before


def state(program):
    return (program.backend / ".pulumi/stacks/agent-stack/dev.json").read_bytes()


def locks(program):
    return program.backend / ".pulumi/locks/organization/agent-stack/dev"


def answer(monkeypatch, readline):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=readline))


def test_after_up_there_are_no_changes_and_a_no_deploys_nothing(stackctl, monkeypatch):
    answer(monkeypatch, lambda: "no\n")
    done = stackctl("up", "--", "--show-sames")
    assert done.stdout.startswith("OK: no changes.")
    assert "agent-stack@v" in done.stderr  # The pack.
    assert (done.returncode, "declined" in done.stderr) == (1, True)


def test_the_report_is_diffs_and_a_new_image_waits_for_a_backup(
    deployed, dev, stackctl, capfd, unchanged
):
    edited(dev, **UPGRADE)
    done = stackctl("up", "--yes", "--format=json")
    assert main(["diff", str(deployed.stack_file), str(dev.stack_file), "--format=json"]) == 0
    assert json.loads(done.stdout) == json.loads(capfd.readouterr().out)
    assert done.returncode == 1
    assert "deploy backups first\nAdd --skip-backup" in done.stderr
    assert state(dev) == state(deployed)


def test_only_what_was_shown_is_deployed(dev, stackctl, monkeypatch, unchanged):
    answer(monkeypatch, lambda: edited(dev, paperclip={"graceSeconds": 7}) and "yes\n")
    done = stackctl("up")
    assert done.returncode
    assert "violates plan" in done.stderr


def test_a_locked_stack_is_explained(dev, stackctl, unchanged):
    edited(dev, **UPGRADE)
    locks(dev).mkdir(parents=True, exist_ok=True)
    holder = {"pid": 1, "username": "ci", "hostname": "runner", "timestamp": "2026-01-01T00:00:00Z"}
    (locks(dev) / "other.json").write_text(json.dumps(holder))
    done = stackctl("up", "--yes", "--skip-backup")
    assert done.returncode
    assert "currently locked" in done.stderr
    assert "pulumi cancel" in done.stderr


def test_a_stack_that_the_backend_lacks_is_explained(stackctl, monkeypatch, tmp_path):
    monkeypatch.setenv("PULUMI_BACKEND_URL", tmp_path.as_uri())
    done = stackctl("preview")
    assert (done.returncode, done.stdout) == (2, "")
    assert "`pulumi stack init dev`" in done.stderr


def test_up_asks_for_yes_where_there_is_no_terminal(stackctl):
    done = stackctl("up")
    assert (done.returncode, "add --yes" in done.stderr) == (2, True)


def test_up_waits_for_a_restore(stackctl):
    hold = Hold(Cluster("kind-dev"), "paperclip", NAMESPACE)
    hold.note(POINT, "0123abcd")
    try:
        done = stackctl("up", "--yes")
    finally:
        hold.release()
    assert done.returncode == 1
    assert "stackctl restore --app paperclip --stack dev" in done.stderr


def test_drift_fails_a_check(sandbox, deployed, dev, stackctl):
    def set_url(value):
        patch = json.dumps({"data": {"PAPERCLIP_PUBLIC_URL": value}})
        sandbox.kubectl("-n", NAMESPACE, "patch", "configmap/paperclip-config", "--patch", patch)

    set_url(None)
    try:
        checked = stackctl("preview", "--expect-no-changes")
    finally:
        set_url("http://localhost:3100")
    assert (checked.returncode, checked.stdout[:2]) == (1, "OK")
    assert "Drift: data.PAPERCLIP_PUBLIC_URL changed" in checked.stdout
    assert state(dev) == state(deployed)


def test_a_failed_deploy_ends_with_the_doctors_root_cause(unschedulable, stackctl):
    impatient = {"metadata": {"annotations": {"pulumi.com/timeoutSeconds": "3"}}}
    edited(unschedulable, patches={"Deployment/paperclip": impatient})
    done = stackctl("up", "--yes", "--format=json")
    assert done.returncode
    assert not json.loads(done.stdout)["blocked"]
    diagnosis = done.stderr.partition("`stackctl doctor --stack dev` finds:")[2]
    assert f"Deployment {NAMESPACE}/paperclip" in diagnosis
    assert "node" in diagnosis
    assert done.stderr.endswith("the doctor says why above\n")


def test_ctrl_c_cancels_once_and_leaves_no_lock(dev, unschedulable):
    log = dev.folder / "log"
    command = [sys.executable, "-m", "stackctl", "up", "--stack", "dev", "--yes"]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0)
    try:
        wait_for(lambda: "Deployment paperclip updating" in log.read_text(), 90)
        assert list(locks(dev).glob("*.json"))
    finally:
        os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60), log.read_text()
    assert "^C received; cancelling" in log.read_text()
    assert "terminating\n" not in log.read_text()
    assert log.read_text().endswith("stackctl up: cancelled\n")
    assert not list(locks(dev).glob("*.json"))
