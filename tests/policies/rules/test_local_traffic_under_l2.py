import pytest

from tests.policies.builders import manifest
from tests.policies.networking import HOSTNAME, RuleUnderTest, app, balancer, matching, on, service
from tests.support.stacks import render_stack

rule = RuleUnderTest("local-traffic-under-l2")
LOCAL = balancer("web", None, externalTrafficPolicy="Local")
FROM_A = {"matchLabels": {HOSTNAME: "a"}}
AT_EDGE = app(kind="DaemonSet", pod={"nodeSelector": {"zone": "edge"}})
EXTERNAL = service(externalTrafficPolicy="Local", externalIPs=["192.0.2.1"])


def policy(**spec):
    spec = {"loadBalancerIPs": True, **spec}
    return manifest("cilium.io/v2alpha1", "CiliumL2AnnouncementPolicy", "lan", None, spec=spec)


CASES = {
    "only the pod is pinned": ("warning", policy(), LOCAL, app(pod=on("a"))),
    "only the policy is pinned": ("warning", policy(nodeSelector=FROM_A), LOCAL, app()),
    "pinned apart": ("warning", policy(nodeSelector=FROM_A), LOCAL, app(pod=on("b"))),
    "a DaemonSet on some nodes": ("warning", policy(), LOCAL, AT_EDGE),
    "an external address": ("warning", policy(externalIPs=True), EXTERNAL),
    "pinned together": ("pass", policy(nodeSelector=FROM_A), LOCAL, app(pod=on("a"))),
    "a DaemonSet everywhere": ("pass", policy(), LOCAL, app(kind="DaemonSet")),
    "a DaemonSet on the announcers": (
        "pass",
        policy(nodeSelector=matching(zone="edge")),
        LOCAL,
        AT_EDGE,
    ),
    "another Service's policy": ("pass", policy(serviceSelector=matching(lan="yes")), LOCAL),
    "not announced": ("pass", policy(loadBalancerIPs=False), LOCAL, EXTERNAL),
    "Cluster": ("pass", policy(), balancer("web", None)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict_with_the_policy_at_hand_or_under_existing(case):
    expected, announcing, *objects = CASES[case]
    assert rule(announcing, *objects) == rule(*objects, existing=[announcing]) == expected


def test_frank_is_warned():
    found = rule.findings(*render_stack("frank").objects)
    assert [(it.name, it.level) for it in found] == [("paperclip-lb", "warning")]
