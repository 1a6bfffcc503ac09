import pytest

from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import in_front, ingress, paperclip, whole

rule = RuleUnderTest("trust-proxy-missing")


@pytest.mark.parametrize(
    ("server", "verdict"),
    [
        (paperclip(), "warning"),
        (paperclip(TRUST_PROXY="loopback"), "warning"),
        (paperclip(TRUST_PROXY="false"), "warning"),
        (paperclip(TRUST_PROXY="loopback,10.244.0.0/16"), "pass"),
        (paperclip(whole(name="unseen")), "pass"),
    ],
)
def test_it_is_needed_behind_a_route_only(server, verdict):
    assert (rule(server, in_front(), ingress()), rule(server, in_front())) == (verdict, "pass")
