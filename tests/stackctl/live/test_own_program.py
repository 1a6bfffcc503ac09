"""The commands that operate a stack, in someone else's Pulumi project."""

import json
from types import SimpleNamespace

import pytest

from stackctl.cli import main
from tests.support.doctor.sites import Containers, cgroup
from tests.support.kubelet import serving_kubelet
from tests.support.own_program import own_program
from tests.support.sandbox import Result


@pytest.fixture(scope="module")
def deployed(sandbox):
    namespace = sandbox.namespace()
    program = own_program(sandbox, namespace)
    program.up()
    with serving_kubelet(sandbox) as kubelet:
        yield SimpleNamespace(program=program, namespace=namespace, kubelet=kubelet)


@pytest.fixture
def containers(deployed):
    answers = Containers()
    deployed.kubelet.on_log = lambda call: answers.log(call.container, call.previous)
    deployed.kubelet.on_exec = lambda call: answers.execute(call.container, call.command)
    return answers


@pytest.fixture
def stackctl(deployed, containers, monkeypatch, capsys):
    deployed.program.enter(monkeypatch)
    return lambda *words: Result(main([*words, "--stack", "test"]), *capsys.readouterr())


def doctor(stackctl):
    """Returns the labels that are ok by check, and every other finding."""
    checks = json.loads(stackctl("doctor", "--format", "json").stdout)["checks"]
    passed = {}
    for each in checks:
        if each["status"] == "ok":
            passed.setdefault(each["id"], []).append(each["object"])
    return passed, [it for it in checks if it["status"] != "ok"]


def named_by_pulumi(sandbox, deployed, kind, prefix):
    names = (it["metadata"]["name"] for it in sandbox.list(kind, deployed.namespace))
    return next(name for name in names if name.startswith(f"{prefix}-"))


def test_a_healthy_stack_is_read_whole_and_has_no_drift(sandbox, deployed, stackctl):
    passed, troubles = doctor(stackctl)
    assert troubles == []
    place = deployed.namespace
    web = named_by_pulumi(sandbox, deployed, "deployments", "web")
    auth = named_by_pulumi(sandbox, deployed, "secrets", "auth")
    assert f"Deployment {place}/{web}" in passed["pod-not-started"]
    assert f"Secret {place}/{auth}" in passed["missing-secret"]
    assert passed["agent-runs"] == [f"Deployment {place}/desk"]
    assert passed["backup"] == [f"CronJob {place}/desk-backup"]


def test_a_fix_names_no_setting_and_no_policy_pack(containers, stackctl):
    containers.cgroups["paperclip"] = cgroup(2**30, oom=1, oom_kill=1)
    _, (found,) = doctor(stackctl)
    assert found["fix"].splitlines() == [
        "# Set the memory limit of paperclip to 1536Mi in the program, then:",
        "pulumi up --stack test",
    ]


def test_what_only_the_state_can_name_is_not_checked_without_it(stackctl, monkeypatch):
    monkeypatch.delenv("PULUMI_BACKEND_URL")
    monkeypatch.setenv("PULUMI_HOME", "nowhere")
    _, troubles = doctor(stackctl)
    assert {it["object"] for it in troubles if "Not checked" in it["cause"]} == {
        "ConfigMap seed",
        "Secret auth",
        "Deployment web",
        "Service legacy",
    }
    assert {it["status"] for it in troubles} == {"warning"}


def test_resync_restarts_the_programs_own_deployment_too(sandbox, deployed, stackctl):
    web = named_by_pulumi(sandbox, deployed, "deployments", "web")
    result = stackctl("resync", named_by_pulumi(sandbox, deployed, "secrets", "auth"), "--force")
    assert sorted(result.stdout.splitlines()) == ["desk: restarted", f"{web}: restarted"]


def test_bootstrap_admin_finds_paperclip_under_any_name(deployed, stackctl):
    said = "Invite URL: https://example.test/invite/1\nExpires: 2026-01-04T00:00:00Z\n"
    deployed.kubelet.on_exec = lambda call: (0, said * (call.container == "paperclip"), "")
    assert stackctl("bootstrap-admin").stdout == "https://example.test/invite/1\n"


def test_reconcile_finds_the_shell(sandbox, deployed, stackctl):
    inventory = sandbox.get("configmap", "desk-shell-inventory", deployed.namespace)["data"]
    outputs = {
        "cat": inventory["inventory.yaml"],
        "paperclip-shell-reconcile": "=== summary: installed=0 already=0 removed=0 failed=0 ===",
    }
    deployed.kubelet.on_exec = lambda call: (0, outputs[call.command[0]], "")
    assert stackctl("reconcile").stdout == "desk: 0 installed, 0 already there, 0 removed\n"


def test_an_edit_to_a_field_that_comes_from_an_output_is_drift(sandbox, deployed, stackctl):
    patch = [{"op": "replace", "path": "/spec/rules/0/host", "value": "other.example.test"}]
    edit = ("patch", "ingress", "desk", "--type=json", "-p", json.dumps(patch))
    sandbox.kubectl(*edit, "-n", deployed.namespace)
    _, (found,) = doctor(stackctl)
    assert (found["id"], found["object"]) == ("drift", f"Ingress {deployed.namespace}/desk")
    assert found["fix"].startswith("# To keep it, put it in the program first.")
