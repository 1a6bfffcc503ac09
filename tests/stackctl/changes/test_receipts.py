"""An edit that would lose data passes `diff` only with the receipt of the command that made it."""

import pytest

from agent_stack.components.core.patches import merge
from stackctl.changes import plan, review
from stackctl.changes.receipts import unearned_receipts
from stackctl.changes.versions import version_of
from stackctl.errors import BadInput
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.stacks import write_stack

pytestmark = pytest.mark.slow

EARLIER, NOW, LATER = (f"here at 2026-0{month}-01 09:30:00 UTC" for month in (1, 2, 3))
PASSWORDS = {key: {"value": {"secure": f"v1:{key}"}} for key in ("password", "adminPassword")}
START = {"database": {"flavour": "bitnami", **PASSWORDS}}
NEW_VALUE = {"value": {"secure": "v1:new"}}
FORMER = {"data-paperclip-db-postgresql-0": {"size": "5Gi"}}
MOVED = {"flavour": "official", "claimName": "new", "formerVolumes": FORMER}
# Each command's edit, as a function of its receipt.
EDITS = {
    "rollback": lambda it: {"image": "ghcr.io/paperclipai/paperclip:2026.824.1", "rolledBack": it},
    "rotate-password": lambda it: {"database": {"password": NEW_VALUE, "passwordRotated": it}},
    "database upgrade": lambda it: {"database": {**MOVED, "upgraded": it}},
}


@pytest.fixture
def rendered(tmp_path):
    def with_changes(*changes):
        paperclip = START
        for each in changes:
            paperclip = merge(paperclip, each)
        settings = {"cluster": {"context": "here"}, "paperclip": paperclip}
        return render(find_stack(None, write_stack(tmp_path / "Pulumi.here.yaml", settings)))

    return with_changes


def reviewed(old, new):
    return review(plan(version_of(old).declared, version_of(new).declared))


@pytest.mark.parametrize("command", EDITS)
def test_only_this_stacks_receipt_lets_the_edit_pass(rendered, command):
    edit, old = EDITS[command], rendered()
    passed = reviewed(old, rendered(edit(NOW)))
    assert not passed.blocks
    assert any(command in it.reason for change in passed.changes for it in change.effects)
    for receipt in (None, NOW.replace("here", "staging")):
        assert reviewed(old, rendered(edit(receipt))).impact == "data-loss"


@pytest.mark.parametrize(("receipt", "blocks"), [(EARLIER, True), (NOW, True), (LATER, False)])
def test_a_receipt_is_good_for_one_edit(rendered, receipt, blocks):
    old = rendered({"rolledBack": NOW})
    assert reviewed(old, rendered(EDITS["rollback"](receipt))).blocks is blocks


@pytest.mark.parametrize(
    ("command", "more"),
    [
        ("rollback", {"volume": {"storageClass": "other"}}),
        ("rollback", {"database": {"password": NEW_VALUE}}),
        ("rotate-password", {"database": {"adminPassword": NEW_VALUE}}),
        ("rotate-password", {"database": {"name": "other"}}),
        ("database upgrade", {"database": {"formerVolumes": None}}),
    ],
)
def test_a_receipt_does_not_cover_another_loss(rendered, command, more):
    assert reviewed(rendered(), rendered(EDITS[command](NOW), more)).impact == "data-loss"


@pytest.mark.parametrize("command", EDITS)
def test_a_live_preview_believes_only_a_receipt_that_the_cluster_has(rendered, command):
    old, new = (
        [obj for obj in it.objects if obj["kind"] in ("Deployment", "StatefulSet")]
        for it in (rendered(), rendered(EDITS[command](NOW)))
    )
    (loss,) = (it for pair in zip(old, new, strict=True) for it in unearned_receipts(*pair))
    assert (loss.impact, command in loss.reason) == ("data-loss", True)
    assert [it for obj in new for it in unearned_receipts(obj, obj)] == []
    for running in ("rollback", "database rotate-password", "database upgrade"):
        pairs = zip(old, new, strict=True)
        losses = [it for pair in pairs for it in unearned_receipts(*pair, running)]
        assert losses == ([] if running.endswith(command) else [loss])


@pytest.mark.parametrize(
    ("database", "command"),
    [
        ({"password": NEW_VALUE}, "rotate-password"),
        ({"flavour": "official", "image": "postgres:18.1"}, "upgrade"),
    ],
)
def test_an_edit_that_is_made_by_hand_is_told_its_command(rendered, database, command):
    report = reviewed(rendered(), rendered({"database": database}))
    reasons = [it.reason for change in report.changes for it in change.effects]
    assert report.blocks
    assert any(f"use `stackctl database {command}`" in it for it in reasons)


@pytest.mark.parametrize(
    ("database", "cause"),
    [
        ({"formerVolumes": FORMER}, "the database uses this claim"),
        ({"upgraded": "yes"}, "expected what stackctl wrote here"),
    ],
)
def test_settings_that_were_written_wrongly_by_hand_are_refused(rendered, database, cause):
    with pytest.raises(BadInput, match=cause):
        rendered({"database": database})
