import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest, balancer, env
from tests.policies.wiring import paperclip, reading

rule = RuleUnderTest("trust-proxy-too-wide")
LAN = balancer("paperclip", "192.0.2.9", {"port": 3100})


@pytest.mark.parametrize(
    ("value", "alone", "on_the_lan"),
    [
        ("true", "warning", "warning"),
        ("loopback, uniquelocal", "warning", "warning"),
        ("0.0.0.0/0", "warning", "warning"),
        ("1", "pass", "warning"),
        ("192.0.2.0/24", "pass", "warning"),
        ("loopback,10.244.0.0/16", "pass", "pass"),
        ("0", "pass", "pass"),
        (UNKNOWN, "pass", "pass"),
    ],
)
def test_it_may_cover_proxies_but_not_clients(value, alone, on_the_lan):
    server = paperclip(TRUST_PROXY=value)
    assert (rule(server), rule(server, LAN)) == (alone, on_the_lan)


def test_another_programs_variable_is_left_alone():
    assert rule(reading(*env(TRUST_PROXY="true"))) == "pass"
