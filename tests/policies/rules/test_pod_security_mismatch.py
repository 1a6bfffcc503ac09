import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest, app, namespace
from tests.policies.pod_table import LEVELS, PODS, enforcing, pod

rule = RuleUnderTest("pod-security-mismatch")
ON_HOST = app(pod={"hostNetwork": True})


@pytest.mark.parametrize(("needs", "name"), [(it, name) for it in PODS for name in PODS[it]])
def test_a_pod_is_refused_by_every_level_stricter_than_it_needs(needs, name):
    refusing = [level for level in LEVELS if rule(enforcing(level), PODS[needs][name]) == "error"]
    assert refusing == LEVELS[: LEVELS.index(needs)]


def test_one_finding_lists_every_cause_and_points_at_the_first():
    job = app(kind="CronJob", pod={"hostPID": True, "hostIPC": True})
    (finding,) = rule.findings(enforcing("baseline"), job)
    assert "hostPID, hostIPC" in finding.message
    assert finding.path[-1] == "hostPID"


def test_only_enforce_blocks():
    labels = {"pod-security.kubernetes.io/warn": "restricted"}
    assert rule(namespace(labels=labels), app()) == "pass"


def test_an_unlabelled_namespace_is_a_warning_and_an_unseen_one_is_silent():
    assert rule(namespace(), ON_HOST) == "warning"
    assert rule(ON_HOST) == "pass"
    assert rule(ON_HOST, existing=[enforcing("baseline")]) == "error"
    assert (
        rule(namespace("kube-system"), app(namespace="kube-system", pod={"hostPID": True}))
        == "pass"
    )


def test_overlays_that_may_put_it_right_make_it_a_warning():
    assert rule(enforcing("baseline"), enforcing("privileged"), ON_HOST) == "warning"
    assert rule(namespace(), enforcing("privileged"), ON_HOST) == "pass"
    assert rule(enforcing("restricted"), app("web", {"name": "app"})) == "warning"
    assert rule(enforcing("baseline"), ON_HOST, app()) == "error"


def test_root_in_a_user_namespace_passes():
    assert rule(enforcing("restricted"), pod({"runAsUser": 0}, hostUsers=False)) == "pass"


def test_a_pod_that_was_admitted_is_left_alone():
    running = pod(hostPID=True) | {"status": {"phase": "Running"}}
    assert rule(enforcing("baseline"), running) == "pass"


def test_an_unknown_level_does_not_block():
    assert rule(enforcing(UNKNOWN), ON_HOST) == "pass"


def test_it_blocks_whichever_arrives_last():
    assert rule.blocks_on_arrival(enforcing("baseline"), ON_HOST)
    assert rule.blocks_on_arrival(ON_HOST, enforcing("baseline"))
