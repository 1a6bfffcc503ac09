import pytest

from tests.policies.images import OTHER, RUFLO, SHELL, before, running
from tests.policies.networking import HOSTNAME, REQUIRED, RuleUnderTest, node, on

rule = RuleUnderTest("wrong-architecture")
ARCH = "kubernetes.io/arch"
NODES = [
    node("mini-1", zone="core", **{ARCH: "amd64"}),
    node("pc-1", zone="edge", **{ARCH: "amd64"}),
    node("raspi-1", zone="edge", **{ARCH: "arm64"}),
]


def requiring(operator, *architectures):
    term = {"matchExpressions": [{"key": ARCH, "operator": operator, "values": [*architectures]}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}


def selecting(labels, **rest):
    return running(RUFLO, pod={"nodeSelector": labels}, **rest)


CASES = {
    "nothing selected": ("warning", running(RUFLO)),
    "only the system": ("warning", selecting({"kubernetes.io/os": "linux"})),
    "a hook Job": ("warning", running(RUFLO, kind="Job")),
    "an init container": ("warning", running(OTHER, pod=before(SHELL))),
    "its architecture": ("pass", selecting({ARCH: "amd64"})),
    "the other ruled out": ("pass", running(RUFLO, pod=requiring("NotIn", "arm64"))),
    "the other selected": ("error", selecting({ARCH: "arm64"})),
    "a zone, with no node known": ("pass", selecting({"zone": "edge"})),
    "a zone without a Pi": ("pass", selecting({"zone": "core"}), *NODES),
    "a zone with one": ("warning", selecting({"zone": "edge"}), *NODES),
    "a DaemonSet there": ("error", selecting({"zone": "edge"}, kind="DaemonSet"), *NODES),
    "pinned to a PC": ("pass", selecting({HOSTNAME: "pc-1"}), *NODES),
    "pinned to a Pi": ("error", running(RUFLO, pod=on("raspi-1")), *NODES),
    "a cluster without a Pi": ("pass", running(RUFLO), *NODES[:2]),
    "a tainted Pi": (
        "pass",
        running(RUFLO),
        node("pi", {"key": "a", "effect": "NoSchedule"}, **{ARCH: "arm64"}),
    ),
    "a node that does not say": ("warning", running(RUFLO), node("plain")),
    "an image that is not known": ("pass", running(OTHER), *NODES),
    "either architecture": ("warning", running(RUFLO, pod=requiring("In", "amd64", "arm64"))),
    "pinned to a PC or a Pi": ("warning", running(RUFLO, pod=on("pc-1", "raspi-1")), *NODES),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_nodes_can_be_described_in_the_config():
    assert rule(selecting({"zone": "edge"}), existing=NODES) == "warning"
    assert rule(selecting({"zone": "core"}), existing=NODES) == "pass"
