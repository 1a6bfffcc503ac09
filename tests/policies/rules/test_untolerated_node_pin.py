import pytest

from tests.policies.networking import RuleUnderTest, app, container, node, on

rule = RuleUnderTest("untolerated-node-pin")
TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
NODES = [node("gpu-1", TAINT, zone="ai"), node("mini-1", zone="core")]
USES_GPU = container(resources={"limits": {"nvidia.com/gpu": 1}})
CASES = {
    "pinned": ("error", app(pod=on("gpu-1"))),
    "another taint's toleration": ("error", app(pod=on("gpu-1") | {"tolerations": [{"key": "x"}]})),
    "held by another label": ("warning", app(pod={"nodeSelector": {"zone": "ai"}})),
    "also accepts an unseen node": ("warning", app(pod=on("gpu-1", "gpu-2"))),
    "asks for the resource": ("warning", app("web", USES_GPU, pod=on("gpu-1"))),
    "has a RuntimeClass": ("warning", app(pod=on("gpu-1") | {"runtimeClassName": "nvidia"})),
    "tolerates it": ("pass", app(pod=on("gpu-1") | {"tolerations": [TAINT]})),
    "also accepts a free node": ("pass", app(pod=on("gpu-1", "mini-1"))),
    "bypasses the scheduler": ("pass", app(pod={"nodeName": "gpu-1"})),
    "an unseen node": ("pass", app(pod=on("gpu-2"))),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict_with_nodes_at_hand_or_under_existing(case):
    expected, workload = CASES[case]
    assert rule(workload, *NODES) == rule(workload, existing=NODES) == expected


def test_a_pod_that_chooses_no_node_passes_though_the_only_known_one_is_tainted():
    linux = {"kubernetes.io/os": "linux"}
    assert rule(app(pod={"nodeSelector": linux}), node("gpu-1", TAINT, **linux)) == "pass"


def test_a_node_that_has_not_arrived_yet_does_not_block():
    assert not rule.blocks_on_arrival(app(pod=on("gpu-1", "mini-1")), *NODES)
    assert rule.blocks_on_arrival(app(pod=on("gpu-1")), *NODES)
