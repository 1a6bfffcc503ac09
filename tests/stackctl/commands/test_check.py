import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from stackctl.findings import FORMATS
from tests.support.manifests import CLAIM, DEPLOYMENT, HEALTHY, OUTAGE, stackctl, write

ROOT = Path(__file__).parents[3]
RULE = "rwo-rolling-update"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AGENT_STACK_POLICY", raising=False)
    return tmp_path


def check_json(capsys, *arguments):
    run = stackctl(capsys, "check", "--format", "json", *arguments)
    return run.status, json.loads(run.out)


def places(findings):
    return [(f["level"], f["file"], f["line"]) for f in findings if f["rule"] == RULE]


def test_an_outage_spread_over_files_blocks_and_points_at_its_field(folder, capsys):
    write(folder, {"app/web.yaml": DEPLOYMENT, "app/data.yml": CLAIM})
    status, report = check_json(capsys, "app")
    assert status == 1
    assert places(report["findings"]) in ([("error", "app/web.yaml", line)] for line in (7, 8))


@pytest.mark.parametrize("output", FORMATS)
def test_the_exit_status_is_the_same_in_every_format(folder, capsys, output):
    write(folder, {"good.yaml": HEALTHY, "bad.yaml": OUTAGE, "broken.yaml": "a: b: c"})
    runs = [
        stackctl(capsys, "check", "--format", output, f"{name}.yaml")
        for name in ("good", "bad", "broken")
    ]
    assert [run.status for run in runs] == [0, 1, 2]
    assert "broken.yaml:1: not valid YAML" in runs[2].err


def test_a_finding_on_a_stack_points_at_its_patch_in_the_stack_file(folder, capsys):
    stack = """\
config:
  agent-stack:cluster: {context: nowhere}
  agent-stack:paperclip: {}
  agent-stack:patches:
    Deployment/paperclip:
      spec: {strategy: {type: RollingUpdate}}
"""
    write(folder, {"Pulumi.patched.yaml": stack})
    status, report = check_json(capsys, "--config", str(folder / "Pulumi.patched.yaml"))
    assert status == 1
    assert places(report["findings"]) == [("error", "Pulumi.patched.yaml", 5)]


def test_a_warning_does_not_block(folder, capsys):
    write(folder, {"a.yaml": OUTAGE, "levels.yaml": f"rules: {{{RULE}: warning}}"})
    status, report = check_json(capsys, "a.yaml", "--policy-config", "levels.yaml")
    assert status == 0
    assert [level for level, *_ in places(report["findings"])] == ["warning"]


def test_a_waived_finding_does_not_block_and_is_reported(folder, capsys):
    waiver = f"  annotations:\n    waiver.agent-stack/{RULE}: one node\nspec:"
    write(folder, {"a.yaml": OUTAGE.replace("spec:", waiver, 1)})
    status, report = check_json(capsys, "a.yaml")
    assert status == 0
    assert [(f["rule"], f["reason"]) for f in report["waived"]] == [(RULE, "one node")]


def test_broken_and_malformed_neighbours_hide_no_finding(folder, capsys):
    malformed = (
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: odd}\nspec: {template: 1}\n"
    )
    write(folder, {"a.yaml": f"{CLAIM}  a: b: c\n---\n{malformed}---\n{OUTAGE}"})
    status, report = check_json(capsys, ".")
    assert status == 2
    assert [(p["file"], p["line"]) for p in report["problems"]] == [("a.yaml", 11)]
    assert len(places(report["findings"])) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["."], "no Kubernetes object in .; skipped 2"),
        (["values.yaml"], "no Kubernetes object in values.yaml\n"),
        (["Pulumi.dev.yaml"], "use --config Pulumi.dev.yaml"),
        (["missing\x1b[2J"], "missing\\x1b[2J:1: cannot be read"),
        (["--stack", "dev", "."], "not both"),
        ([".", "--policy-config", "missing.yaml"], "missing.yaml: No such file"),
    ],
)
def test_bad_input_is_status_2_and_names_the_cause(folder, capsys, arguments, message):
    write(folder, {"values.yaml": "replicas: 1", "Pulumi.dev.yaml": "config: {}"})
    run = stackctl(capsys, "check", *arguments)
    assert run.status == 2
    assert message in run.err


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize(
    "values",
    ["data: {a: hunter2!}", "data: hunter2", "stringData: {a: [hunter2]}", "data: *hunter2"],
)
def test_no_report_shows_a_secret(folder, capsys, output, values):
    write(folder, {"a.yaml": f"apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\n{values}\n"})
    run = stackctl(capsys, "check", "--format", output, "a.yaml")
    assert run.out
    assert "hunter2" not in run.out + run.err


def test_checking_manifests_imports_neither_pulumi_nor_pydantic():
    command = [sys.executable, "-X", "importtime", "-m", "stackctl", "check", "-"]
    run = subprocess.run(command, input=OUTAGE, capture_output=True, text=True, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in run.stderr.splitlines()}
    assert run.returncode == 1
    assert "agent_stack" in imported
    assert not [name for name in imported if name.startswith(("pulumi", "pydantic", "components"))]


def test_the_pre_commit_hook_blocks_an_outage(folder, capsys):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = shlex.split(hook["entry"])
    write(folder, {"web.yaml": DEPLOYMENT, "data.yaml": CLAIM, "values.yaml": "a: 1"})
    assert program == "stackctl"
    assert stackctl(capsys, *arguments, *hook["args"]).status == 1


def test_a_value_that_only_a_deploy_can_give_is_not_checked(folder, capsys):
    (folder / "Pulumi.yaml").write_text("name: other\n")
    (folder / "Pulumi.dev.yaml").write_text("config: {}\n")
    (folder / "__main__.py").write_text(
        "from pulumi_kubernetes.core.v1 import Service\n"
        "first = Service('a', metadata={'name': 'a'}, spec={'ports': [{'port': 80}]})\n"
        "port = first.status.apply(lambda status: 80)\n"
        "Service('b', metadata={'name': 'b'}, spec={'ports': [{'port': port}]})\n"
    )
    status, report = check_json(capsys, "--stack", "dev")
    assert (status, report["findings"]) == (0, [])
