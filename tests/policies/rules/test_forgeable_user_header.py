import pytest

from tests.policies.images import RUFLO
from tests.policies.networking import RuleUnderTest, matching, network_policy
from tests.policies.wiring import in_front, ingress_route, paperclip

rule = RuleUnderTest("forgeable-user-header")

TRUSTING = paperclip(image=RUFLO, PORT="3100", TRUSTED_EMAIL_HEADER="X-Email")
PROXY = {"namespaceSelector": matching(**{"kubernetes.io/metadata.name": "traefik"})}
ONLY_THE_PROXY = network_policy(ingress=[{"from": [PROXY]}])
NETWORK = {"ipBlock": {"cidr": "192.0.2.0/24"}}


def test_with_no_policy_only_a_server_that_trusts_a_header_is_reported():
    assert rule(TRUSTING) == "warning"
    assert rule(paperclip(image=RUFLO)) == "pass"
    assert rule(paperclip(image=RUFLO, TRUSTED_EMAIL_HEADER="")) == "pass"


@pytest.mark.parametrize(
    ("admitted", "verdict"),
    [
        ({}, "warning"),
        ({"from": [{"podSelector": {}}]}, "warning"),
        ({"from": [{"namespaceSelector": {}}], "ports": [{"port": "http"}]}, "warning"),
        ({"from": [NETWORK]}, "warning"),
        ({"from": [NETWORK], "ports": [{"port": 2222}]}, "pass"),
        ({"ports": [{"port": 2222}]}, "pass"),
    ],
)
def test_a_second_policy_can_undo_the_first(admitted, verdict):
    second = network_policy(name="second", ingress=[admitted])
    assert rule(TRUSTING, ONLY_THE_PROXY, second) == verdict


@pytest.mark.parametrize(("middlewares", "verdict"), [([], "warning"), ([{"name": "a"}], "pass")])
def test_a_route_with_no_middleware_lets_anyone_through_the_proxy(middlewares, verdict):
    route = ingress_route()
    route["spec"]["routes"][0]["middlewares"] = middlewares
    assert rule(TRUSTING, ONLY_THE_PROXY, in_front(), route) == verdict
