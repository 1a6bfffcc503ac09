import pytest

from agent_stack.policies.kube.pods.placement import allows_label, eligible_nodes, pinned_nodes
from tests.policies.networking import HOSTNAME, REQUIRED, app, indexed, node, on

GPU = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
NODES = [
    node("a", zone="core"),
    node("b", {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}, zone="core"),
    node("c", {"key": "slow", "effect": "PreferNoSchedule"}, zone="edge"),
    node("g", GPU, zone="edge"),
]


def either(*terms):
    listed = [{"matchExpressions": [{"key": k, "operator": o, "values": v}]} for k, o, v in terms]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": listed}}}}


def placed(pod):
    index, (workload, *_) = indexed(app(pod=pod), *NODES)
    return workload.pod, index


@pytest.mark.parametrize(
    ("pod", "pinned", "eligible"),
    [
        ({}, None, "abc"),
        ({"nodeSelector": {"zone": "core"}}, None, "ab"),
        ({"nodeSelector": {HOSTNAME: "g"}}, {"g"}, ""),
        ({"nodeName": "g"}, {"g"}, "g"),
        (on("a", "c"), {"a", "c"}, "ac"),
        (on("a", "c") | {"nodeSelector": {HOSTNAME: "c"}}, {"c"}, "c"),
        (either((HOSTNAME, "In", ["a"]), ("zone", "NotIn", ["core"])), None, "ac"),
        ({"tolerations": [{"operator": "Exists"}]}, None, "abcg"),
        ({"tolerations": [GPU]}, None, "abcg"),
        ({"tolerations": [{"key": "gpu"}]}, None, "abc"),
        ({"tolerations": [GPU | {"effect": "NoExecute"}]}, None, "abc"),
    ],
)
def test_where_a_pod_may_land(pod, pinned, eligible):
    spec, index = placed(pod)
    assert pinned_nodes(spec) == pinned
    assert "".join(sorted(each.name for each in eligible_nodes(spec, index))) == eligible


def test_a_label_is_ruled_out_only_if_every_term_rules_it_out():
    not_edge = ("zone", "NotIn", ["edge"])
    assert not allows_label(placed(either(not_edge))[0], "zone", "edge")
    assert allows_label(placed(either(not_edge, (HOSTNAME, "In", ["c"])))[0], "zone", "edge")
