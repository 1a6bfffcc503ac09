import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import external, keyed, reading, secret, whole, with_volume

rule = RuleUnderTest("required-feature-secret")
FEATURE = external(search="S")
FEATURE["metadata"]["annotations"] = {"agent-stack/optional": "true"}
MIXED = external(login="L", search="S")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([reading(whole()), FEATURE], "warning"),
        ([reading(keyed("search")), FEATURE], "warning"),
        ([with_volume({"secret": {"secretName": "keys"}}), FEATURE], "warning"),
        ([reading(whole(optional=True)), FEATURE], "pass"),
        ([reading(whole(optional=UNKNOWN)), FEATURE], "pass"),
        ([reading(whole()), MIXED], "pass"),
        ([reading(keyed("login"), keyed("search", optional=True)), MIXED], "warning"),
        (
            [reading(keyed("login"), keyed("search", optional=True)), secret(login="", search="")],
            "pass",
        ),
        ([reading(keyed("login"), keyed("login", variable="AGAIN", optional=True)), MIXED], "pass"),
    ],
)
def test_only_a_secret_declared_optional_must_be_read_so(objects, verdict):
    assert rule(*objects) == verdict
