"""Pulumi's state beside the cluster. test_first_deploy.py kills a real `up`."""

import pytest

from stackctl.doctor import diagnose
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from stackctl.project.state import State, read_state
from stackctl.sandbox import fixtures
from tests.support.doctor.fleet import Recorded
from tests.support.stacks import ROOT

DEV = find_stack(None, ROOT / "Pulumi.dev.yaml")
NAMESPACE = ("Namespace", None, "paperclip-system")
RECORDED = {
    "urn": "urn:pulumi:dev::agent-stack::kubernetes:core/v1:Namespace::paperclip",
    "custom": True,
    "id": NAMESPACE[2],
    "inputs": {"kind": "Namespace", "metadata": {"name": NAMESPACE[2]}},
}


def state_with(*resources, pending=0):
    return State({"deployment": {"resources": resources, "pending_operations": [{}] * pending}})


@pytest.mark.parametrize(
    ("manager", "state", "status"),
    [
        ("pulumi-kubernetes", state_with(RECORDED), "ok"),
        ("pulumi-kubernetes", state_with(RECORDED, pending=1), "failed"),
        ("pulumi-kubernetes", state_with(), "warning"),
        ("kubectl-create", state_with(), "ok"),
        ("pulumi-kubernetes", None, None),
    ],
)
def test_reclaim_is_named_for_what_pulumi_began_or_forgot(manager, state, status):
    metadata = {"name": NAMESPACE[2], "managedFields": [{"manager": manager, "fieldsV1": {}}]}
    cluster = Recorded([*fixtures.objects(0), {"kind": "Namespace", "metadata": metadata}], None)
    findings = diagnose(render(DEV), cluster, state)
    assert [it.status for it in findings if it.id == "interrupted-deploy"] == [status] * bool(
        status
    )
    fixes = [it.fix for it in findings if it.fix]
    assert ("backend reclaim" in fixes[0]) == (status in ("failed", "warning"))
    assert ["pulumi up" in fix for fix in fixes] == [*[False] * (len(fixes) - 1), True]


@pytest.mark.parametrize("script", [None, "exit 255", "echo not json"])
def test_a_state_that_cannot_be_read_is_no_error(tmp_path, monkeypatch, script):
    if script:
        (tmp_path / "pulumi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "pulumi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read_state(DEV) is None


def test_pulumi_is_not_run_without_a_login(tmp_path, monkeypatch):
    (tmp_path / "pulumi").write_text("#!/bin/sh\necho '{\"deployment\": null}'\n")
    (tmp_path / "pulumi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert read_state(DEV) == State({"deployment": None})
    monkeypatch.delenv("PULUMI_BACKEND_URL")
    assert read_state(DEV) is None
