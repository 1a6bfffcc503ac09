import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import (
    BITNAMI,
    OTHER,
    PAPERCLIP,
    RUFLO,
    SHELL,
    before,
    levels_given,
    running,
    secured,
)
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("nonroot-without-uid")
NON_ROOT = secured(runAsNonRoot=True)
CASES = {
    "Ruflo's named user": ("error", running(RUFLO, **NON_ROOT)),
    "the shell's named user": ("error", running(SHELL, pod=NON_ROOT)),
    "a root image": ("error", running(PAPERCLIP, pod=NON_ROOT)),
    "an init container": ("error", running(OTHER, pod=NON_ROOT | before("busybox:1.37"))),
    "uid 0 on any image": ("error", running(OTHER, pod=NON_ROOT, **secured(runAsUser=0))),
    "a numeric user": ("pass", running(BITNAMI, **NON_ROOT)),
    "an image that is not known": ("pass", running(OTHER, **NON_ROOT)),
    "a uid on the pod": ("pass", running(RUFLO, pod=secured(runAsUser=1000), **NON_ROOT)),
    "a uid on the container": ("pass", running(RUFLO, pod=NON_ROOT, **secured(runAsUser=1000))),
    "the container opts out": ("pass", running(RUFLO, pod=NON_ROOT, **secured(runAsNonRoot=False))),
    "a uid not known yet": ("pass", running(RUFLO, pod=NON_ROOT, **secured(runAsUser=UNKNOWN))),
    "not asked for": ("pass", running(RUFLO)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


@pytest.mark.parametrize(
    ("user", "levels"), [("app", ["error"]), (0, ["error"]), ("65532:65532", [])]
)
def test_a_user_records_an_images_user(user, levels):
    assert levels_given({"user": user}, rule.rule, running(OTHER, **NON_ROOT)) == levels


def test_the_fix_names_the_images_uid():
    (finding,) = rule.findings(running(RUFLO, **NON_ROOT))
    assert finding.fix == "Set runAsUser to 1000."
