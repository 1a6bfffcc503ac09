import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest, service
from tests.policies.wiring import http_route, ingress, ingress_route

rule = RuleUnderTest("route-port-mismatch")
FRONT = service("paperclip", {"name": "web", "port": 80, "targetPort": 3100})
WRONG = http_route(port=3100)
CASES = {
    "the pod's port": ("error", FRONT, WRONG),
    "another name": ("error", FRONT, ingress_route(port="http")),
    "another number": ("error", FRONT, ingress(port={"number": 8080})),
    "ingress-nginx takes the target": ("warning", FRONT, ingress(port={"number": 3100})),
    "an overlay may change the route": ("warning", FRONT, WRONG, http_route()),
    "by number": ("pass", FRONT, http_route(port=80.0)),
    "by name": ("pass", FRONT, ingress_route()),
    "an overlay adds it": ("pass", FRONT, service("paperclip", {"port": 3100}), WRONG),
    "no Service at hand": ("pass", WRONG),
    "an alias": ("pass", service("paperclip", type="ExternalName"), WRONG),
    "a placeholder in the route": ("pass", FRONT, http_route(port="${PORT}")),
    "a placeholder in the Service": ("pass", service("paperclip", {"port": "${PORT}"}), WRONG),
    "not known yet": ("pass", service("paperclip", {"port": UNKNOWN}), WRONG),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_a_description_under_existing_need_not_list_every_port():
    assert rule(WRONG, existing=[FRONT]) == "pass"
