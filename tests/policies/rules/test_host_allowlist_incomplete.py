import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest, balancer
from tests.policies.wiring import (
    HOST,
    config_map,
    http_route,
    in_front,
    ingress,
    ingress_route,
    paperclip,
    whole,
)

rule = RuleUnderTest("host-allowlist-incomplete")
NAME = "paperclip.apps.svc"


def allowing(hosts, *sources, **rest):
    return paperclip(*sources, PAPERCLIP_ALLOWED_HOSTNAMES=hosts, **rest)


@pytest.mark.parametrize(
    "route",
    [ingress(), http_route(), ingress_route(), ingress_route(f"Host(`{HOST}`) && Path(`/`)")],
)
def test_a_routed_host_must_be_listed(route):
    assert rule(allowing(NAME), in_front(), route) == "error"
    assert rule(allowing(f"{NAME}, {HOST.upper()}"), in_front(), route) == "pass"


@pytest.mark.parametrize(
    ("server", "verdict"),
    [
        (paperclip(), "warning"),
        (paperclip(PAPERCLIP_PUBLIC_URL=f"https://{HOST}:8443"), "pass"),
        (allowing(NAME, PAPERCLIP_PUBLIC_URL=f"https://{HOST}"), "warning"),
        (
            allowing(
                NAME, PAPERCLIP_PUBLIC_URL=f"https://{HOST}", BETTER_AUTH_URL=f"http://{NAME}"
            ),
            "error",
        ),
        (allowing(NAME, PAPERCLIP_PUBLIC_URL=UNKNOWN), "pass"),
        (allowing(NAME, PAPERCLIP_DEPLOYMENT_EXPOSURE="public"), "pass"),
        (allowing(NAME, whole(name="unseen")), "warning"),
        (allowing(UNKNOWN), "pass"),
        (allowing(NAME, kind="Job"), "pass"),
        (allowing(NAME, image="ghcr.io/derio-net/paperclip-shell:1"), "pass"),
        (
            allowing(NAME, image="acme/paperclip:1", PAPERCLIP_DEPLOYMENT_MODE="authenticated"),
            "error",
        ),
    ],
)
def test_it_is_an_error_only_if_nothing_else_can_allow_the_host(server, verdict):
    assert rule(server, in_front(), ingress()) == verdict


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([allowing(HOST), balancer("paperclip", "192.0.2.1", {"port": 3100})], "warning"),
        ([allowing("192.0.2.1"), balancer("paperclip", "192.0.2.1", {"port": 3100})], "pass"),
        ([allowing(HOST), balancer("paperclip", "192.0.2.1", {"port": 22})], "pass"),
        ([allowing(NAME), in_front(), config_map(url=f"http://{NAME}.cluster.local")], "warning"),
        ([allowing(NAME), in_front(), config_map(url=f"http://{NAME}:80/")], "pass"),
        ([allowing(NAME), in_front(), ingress(port={"number": 4180})], "pass"),
        ([allowing(NAME), in_front(), ingress("*.example.test")], "pass"),
        ([allowing(NAME), in_front(selector={"app": "other"}), ingress()], "pass"),
        ([allowing("[2001:db8::1],::1")], "pass"),
    ],
)
def test_other_ways_in_are_warnings(objects, verdict):
    assert rule(*objects) == verdict


@pytest.mark.parametrize("entry", [f"{HOST}:443", f"https://{HOST}", "*.example.test"])
def test_an_entry_that_is_no_bare_host_allows_nothing(entry):
    found = rule.findings(allowing(entry), in_front(), ingress())
    assert [finding.level for finding in found] == ["warning", "error"]


def test_it_blocks_when_the_route_arrives_but_waits_for_the_list():
    assert rule.blocks_on_arrival(allowing(NAME), in_front(), ingress())
    server, listed = (
        paperclip(whole("configMap", "settings")),
        config_map(PAPERCLIP_ALLOWED_HOSTNAMES=HOST),
    )
    assert not rule.blocks_on_arrival(server, in_front(), ingress(), listed)
