import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import OTHER, PAPERCLIP, SHELL, levels_given, running
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("memory-limit-below-floor")


def limited(image, memory, **rest):
    return running(image, resources={"limits": {"memory": memory}}, **rest)


CASES = {
    "the first guess": ("warning", limited(PAPERCLIP, "1Gi")),
    "the floor": ("pass", limited(PAPERCLIP, "12Gi")),
    "the floor in other units": ("pass", limited(PAPERCLIP, "12288Mi")),
    "decimal units fall short": ("warning", limited(PAPERCLIP, "12G")),
    "plain bytes": ("warning", limited(PAPERCLIP, 2**30)),
    "no limit": ("pass", running(PAPERCLIP)),
    "a limit of zero is none": ("pass", limited(PAPERCLIP, "0")),
    "a limit on the pod": (
        "warning",
        running(PAPERCLIP, pod={"resources": {"limits": {"memory": "2Gi"}}}),
    ),
    "a longer name": ("pass", limited("ghcr.io/derio-net/paperclip-shell:1", "1Gi")),
    "a sibling with no record": ("pass", limited(SHELL, "4Gi")),
    "vk-local": ("warning", limited("ghcr.io/derio-net/vk-local:1", "4Gi")),
    "the Hermes shell": ("warning", limited("ghcr.io/derio-net/hermes-agent-shell:1", "4Gi")),
    "a Job": ("pass", limited(PAPERCLIP, "1Gi", kind="Job")),
    "a chore on the same image": ("pass", limited(PAPERCLIP, "64Mi", args=["node", "-e", "1"])),
    "a limit not known yet": ("pass", limited(PAPERCLIP, UNKNOWN)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_a_user_records_a_floor_or_lowers_one():
    assert levels_given({"memoryFloor": "1Gi"}, rule.rule, limited(OTHER, "512Mi")) == ["warning"]
    lower = {"repositories": ["paperclipai/paperclip"], "memoryFloor": "2Gi"}
    assert levels_given(lower, rule.rule, limited(PAPERCLIP, "2Gi")) == []
