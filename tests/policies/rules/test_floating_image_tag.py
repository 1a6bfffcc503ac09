import pytest

from tests.policies.images import before, running
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("floating-image-tag")
FLOATING = "latest main-stable stable nightly edge alpine latest-cuda pg16-latest stable-alpine3.20"
PINNED = (
    "1 v1.2.3 17-alpine main-v1.81.3-stable sha-d554c47 main-abcdefa 2026.1-beta nightly-20260101"
)


@pytest.mark.parametrize("tag", FLOATING.split())
def test_a_channel_floats_unless_a_digest_pins_it(tag):
    assert rule(running(f"app:{tag}")) == "warning"
    assert rule(running(f"app:{tag}@sha256:{'a' * 64}")) == "pass"


@pytest.mark.parametrize("tag", PINNED.split())
def test_a_build_is_pinned(tag):
    assert rule(running(f"app:{tag}")) == "pass"


CASES = {
    "no tag": ("warning", running("app")),
    "a registry's port is no tag": ("warning", running("registry.example.test:5000/app")),
    "one finding for a whole pod": ("warning", running("app", pod=before("busybox"))),
    "a placeholder": ("pass", running("${IMAGE}")),
    "left to Istio": ("pass", running("auto")),
    "no image": ("pass", running(None)),
    "never pulled": ("pass", running("app", imagePullPolicy="Never")),
    "a word that is no channel": ("pass", running("app:blessed")),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


@pytest.mark.parametrize(("hook", "level"), [("test", "pass"), ("pre-upgrade", "warning")])
def test_a_chart_s_test_pod_serves_nobody(hook, level):
    pod = running("busybox", kind="Pod")
    pod["metadata"]["annotations"] = {"helm.sh/hook": hook}
    assert rule(pod) == level
