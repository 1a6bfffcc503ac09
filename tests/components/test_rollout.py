import json

import pytest

from tests.support.stacks import render_minimal, render_stack

PAPERCLIP, DATABASE = "Deployment/paperclip", "StatefulSet/paperclip-db-postgresql"
WAIT_FOR, TIMEOUT = "pulumi.com/waitFor", "pulumi.com/timeoutSeconds"


def patched(target, patch):
    return render_minimal(paperclip={}, patches={target: patch})[target]


def awaited_counts(workload):
    conditions = json.loads(workload["metadata"]["annotations"][WAIT_FOR])
    return dict(each.removeprefix("jsonpath={.status.").split("}=") for each in conditions)


def timeout(workload):
    return int(workload["metadata"]["annotations"][TIMEOUT])


def pods(count):
    return dict.fromkeys(("updatedReplicas", "availableReplicas", "replicas"), str(count))


@pytest.mark.parametrize(
    ("target", "minutes"), [(PAPERCLIP, 17), (DATABASE, 16), ("Deployment/ruflo", 35.75)]
)
def test_every_workload_is_awaited_for_the_time_that_the_manual_states(target, minutes):
    workload = render_stack("frank")[target]
    assert awaited_counts(workload) == pods(1)
    assert timeout(workload) == minutes * 60


def test_the_wait_for_an_external_database_adds_to_the_time():
    external = {"database": {"external": {"secret": "app"}}, "databaseWaitSeconds": 60}
    assert timeout(render_minimal(paperclip=external)[PAPERCLIP]) == 18 * 60


@pytest.mark.parametrize(("replicas", "count"), [(2, 2), (None, 1)])
def test_it_waits_for_as_many_pods_as_a_patch_asks_for(replicas, count):
    assert awaited_counts(patched(PAPERCLIP, {"spec": {"replicas": replicas}})) == pods(count)


def test_a_patch_that_scales_to_zero_is_awaited_as_suspending_is():
    suspended = render_minimal(paperclip={"suspend": True})[PAPERCLIP]
    assert patched(PAPERCLIP, {"spec": {"replicas": 0}}) == suspended


@pytest.mark.parametrize("strategy", [{"type": "OnDelete"}, {"rollingUpdate": {"partition": 1}}])
def test_it_does_not_wait_for_a_pod_that_the_stateful_set_will_not_replace(strategy):
    workload = patched(DATABASE, {"spec": {"updateStrategy": strategy}})
    assert awaited_counts(workload) == {"availableReplicas": "1", "replicas": "1"}


def test_the_time_follows_a_patched_probe():
    server = {"name": "paperclip", "startupProbe": {"failureThreshold": 240}}
    workload = patched(PAPERCLIP, {"spec": {"template": {"spec": {"containers": [server]}}}})
    assert timeout(workload) == workload["spec"]["progressDeadlineSeconds"] == 27 * 60


def test_the_time_follows_a_patched_deadline():
    assert timeout(patched(PAPERCLIP, {"spec": {"progressDeadlineSeconds": 90}})) == 90


@pytest.mark.parametrize(
    "own", [{TIMEOUT: "5"}, {WAIT_FOR: "condition=Available"}, {WAIT_FOR: None}]
)
def test_an_annotation_that_the_patch_sets_or_removes_stays_so(own):
    spec = {"replicas": 2, "progressDeadlineSeconds": 90}
    workload = patched(PAPERCLIP, {"metadata": {"annotations": own}, "spec": spec})
    assert {key: workload["metadata"]["annotations"].get(key) for key in own} == own
