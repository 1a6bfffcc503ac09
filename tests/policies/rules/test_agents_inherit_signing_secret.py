import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import external, keyed, paperclip, reading, whole

rule = RuleUnderTest("agents-inherit-signing-secret")


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([paperclip(BETTER_AUTH_SECRET=UNKNOWN)], "warning"),
        ([paperclip(whole()), external(BETTER_AUTH_SECRET="AUTH")], "warning"),
        (
            [paperclip(whole() | {"prefix": "PAPERCLIP_"}), external(BETTER_AUTH_SECRET="AUTH")],
            "pass",
        ),
        ([paperclip(whole(name="unseen"))], "pass"),
        ([reading(keyed("BETTER_AUTH_SECRET"))], "pass"),
    ],
)
def test_the_secret_is_found_however_it_arrives(objects, verdict):
    assert rule(*objects) == verdict
