import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest, app, env
from tests.policies.wiring import reading, secret, whole

rule = RuleUnderTest("env-var-forward-reference")
EARLY = env(URL="db://$(PASSWORD)@db", PASSWORD="hunter2")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([reading(*EARLY)], "error"),
        ([reading(*reversed(EARLY))], "pass"),
        ([reading(*EARLY, whole())], "warning"),
        ([reading(*EARLY, whole()), secret(PASSWORD="x")], "pass"),
        ([reading(*EARLY, whole()), secret(OTHER="x")], "error"),
        ([reading(*env(URL="$$(PASSWORD)", PASSWORD="x"))], "pass"),
        ([reading(*env(URL="$$$(PASSWORD)", PASSWORD="x"))], "error"),
        ([reading(*env(PATH="$(PATH):/opt"))], "warning"),
        ([reading(*env(URL="$(NOWHERE)"), whole())], "pass"),
        ([reading(*env(A="$(date) $(params.x) $(DB_SERVICE_HOST) $(UNCLOSED"))], "pass"),
        ([reading({"name": UNKNOWN}, *EARLY)], "pass"),
        ([app("web", {"name": "a-patch", "env": EARLY})], "warning"),
    ],
)
def test_a_reference_resolves_to_what_is_above_it_or_inherited(objects, verdict):
    assert rule(*objects) == verdict


def test_it_blocks_at_once_unless_a_source_may_still_arrive():
    assert rule.blocks_on_arrival(reading(*EARLY))
    assert not rule.blocks_on_arrival(reading(*EARLY, whole()), secret(PASSWORD="x"))


def test_a_name_that_is_set_nowhere_is_not_quoted():
    (finding,) = rule.findings(reading(*env(PASSWORD="a$(HUNTER2)b")))
    assert "HUNTER2" not in finding.message + finding.fix
