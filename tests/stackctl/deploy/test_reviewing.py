"""Reports built from the recorded events of real previews."""

import json
from dataclasses import replace

import pytest

from agent_stack.policies.config import Config
from stackctl.changes import FORMATS, plan, review
from stackctl.changes.versions import Version
from stackctl.deploy.refusals import refusal
from stackctl.deploy.reviewing import review_preview
from stackctl.project.engine.events import read_events
from stackctl.project.engine.planned_update import Preview
from stackctl.project.state import State
from tests.support.changes import reasons
from tests.support.recordings import EDITS, SECRET, recording


def live(recorded, accepted=(), lines=None):
    state = State(recorded.state) if recorded.status else None
    preview = Preview(recorded.status, read_events(lines or recorded.lines), state)
    return review_preview(preview, Version(recorded.new), Config(), accepted)


def offline(recorded):
    return review(plan(recorded.old, recorded.new))


def change_to(report, name):
    (change,) = [it for it in report.changes if f"{it.subject.kind}/{it.subject.name}" == name]
    return change


def tokens(report):
    return [blocker.token for blocker in report.blockers]


@pytest.mark.parametrize("name", EDITS)
def test_it_is_the_offline_report_but_for_what_the_dry_run_says(name):
    def comparable(report):
        changes = [
            replace(it, effects=[each for each in it.effects if "dry run" not in each.reason])
            for it in report.changes
        ]
        return changes, report.findings, report.standing_findings

    assert comparable(live(recording(name))) == comparable(offline(recording(name)))


def test_nothing_to_do_reads_as_no_changes():
    assert FORMATS["text"](live(recording("unchanged"))).startswith("OK: no changes.\n")


def test_a_refusal_is_reported_on_its_object_and_the_unreached_steps_are_predicted():
    recorded = recording("shrunk")
    report = live(recorded)
    assert "can not be less than status.capacity" in reasons(report)
    assert not any(
        urn.endswith("Deployment::paperclip") for urn in read_events(recorded.lines).registered
    )
    assert change_to(report, "Deployment/paperclip").impact == "downtime"
    assert len(report.failures) == 1


def test_a_replacement_that_the_dry_run_cannot_try_gives_the_way_out():
    assert "meets the old object" in reasons(live(recording("storage-class")))


def test_what_protect_refuses_is_marked_and_takes_the_offline_tokens():
    recorded = recording("namespace")
    report = live(recorded)
    assert change_to(report, "Namespace/paperclip-system").protected
    assert change_to(report, "PersistentVolumeClaim/paperclip-data").protected
    assert tokens(report) == tokens(offline(recorded))


def test_a_token_still_fits_once_the_object_is_unprotected():
    recorded = recording("namespace")
    events = [it for it in recorded.events if "diagnosticEvent" not in it]
    report = live(replace(recorded, status=0, events=events), tokens(offline(recorded)))
    assert report.impact == "data-loss"
    assert not any(change.protected for change in report.changes)
    assert not report.blocks


@pytest.mark.parametrize("name", ["shrunk", "rolling", "namespace"])
def test_no_token_gets_past_a_failed_preview(name):
    report = live(recording(name), tokens(live(recording(name))))
    assert (report.unaccepted, report.blocks) == ([], True)


def test_a_new_policy_error_is_a_finding_and_is_not_told_twice():
    report = live(recording("rolling"))
    assert [it.rule for it in report.findings if it.blocks] == ["rwo-rolling-update"]
    assert len(report.failures) == 1


def test_a_violation_that_is_no_new_finding_is_told_as_a_failure():
    violation = {"policyEvent": {"enforcementLevel": "mandatory", "message": "<{%fg 1%}>No tags."}}
    recorded = recording("unchanged")
    report = live(replace(recorded, status=1, events=[*recorded.events, violation]))
    assert report.failures[1:] == ["A policy says: No tags."]


def test_a_deleted_object_is_drift_and_a_deleted_key_is_a_loss():
    report = live(recording("vanished"))
    assert [(it.subject.name, it.action, it.impact, it.drifted) for it in report.changes] == [
        ("paperclip-auth", "create", "data-loss", True),
        ("paperclip-db-postgresql-metrics", "create", "none", True),
    ]
    assert "2 drifted objects" in FORMATS["text"](report)


def test_an_edit_by_hand_is_drift_and_a_conflict_that_names_its_manager():
    change = change_to(live(recording("conflict")), "Deployment/paperclip")
    assert (change.impact, change.drifted) == ("rejected", True)
    assert "kubectl-set" in change.reason
    assert change.effects[-1].reason == "Drift: containers[paperclip].image changed outside Pulumi."


@pytest.mark.parametrize("format", FORMATS)
def test_a_secret_pasted_into_the_cluster_is_not_shown(format):
    recorded = recording("pasted-secret")
    printed = FORMATS[format](live(recorded))
    assert SECRET in json.dumps(recorded.events)
    assert "PAPERCLIP_PUBLIC_URL" in printed
    assert SECRET not in printed


@pytest.mark.parametrize("value", [f'"a \\" {SECRET}"', f'core.EnvVar{{Value:"{SECRET}"}}'])
def test_a_value_that_the_server_quotes_is_left_out(value):
    error = f'by the Kubernetes API server: X "x" is invalid: a.b: Invalid value: {value}: too long'
    assert refusal(error).reason.endswith("is invalid: a.b: Invalid value: too long.")


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.8])
def test_a_preview_that_is_cut_short_never_reads_as_no_changes(share):
    def cut(name):
        recorded = replace(recording(name), status=137)
        lines = recorded.lines[: int(len(recorded.lines) * share)]
        return live(recorded, lines=[*lines, '{"resourcePreEv'])

    for render in FORMATS.values():
        assert "Blocked: the preview failed." in render(cut("unchanged"))
    assert cut("image").changes == offline(recording("image")).changes
    assert tokens(cut("namespace")) == tokens(offline(recording("namespace")))


@pytest.mark.parametrize(
    ("type_", "inputs", "kind"),
    [
        ("aws:s3/bucket:Bucket", {"policy": SECRET}, "aws:s3/bucket:Bucket"),
        (
            "kubernetes:core/v1:Secret",
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x"}, "data": "[secret]"},
            "Secret",
        ),
    ],
)
def test_an_update_that_shows_no_field_is_still_a_change(type_, inputs, kind):
    state = {"urn": f"urn:pulumi:dev::p::{type_}::x", "type": type_, "custom": True}
    sides = dict.fromkeys(["old", "new"], state | {"inputs": inputs})
    step = {"op": "update", "detailedDiff": {"data.a": {"diffKind": "update"}}, **sides}
    recorded = recording("unchanged")
    events = [*recorded.events, {"resourcePreEvent": {"metadata": step}}]
    (change,) = live(replace(recorded, events=events)).changes
    assert (change.subject.kind, change.reason) == (kind, "Pulumi updates data.a.")
    assert change.fields == []
