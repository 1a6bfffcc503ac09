import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.builders import manifest
from tests.policies.images import FROM_SETTINGS, N8N, OTHER, levels_given, running
from tests.policies.networking import RuleUnderTest, env, service
from tests.policies.wiring import config_map

rule = RuleUnderTest("service-link-env-collision")
NAMESAKE = service("n8n")
CASES = {
    "a namesake": ("error", running(N8N), NAMESAKE),
    "GoatCounter": ("error", running("arp242/goatcounter:2.7.0"), service("goatcounter")),
    "links off": ("pass", running(N8N, pod={"enableServiceLinks": False}), NAMESAKE),
    "the variable set": ("pass", running(N8N, env=env(N8N_PORT="5678")), NAMESAKE),
    "set by envFrom": (
        "pass",
        running(N8N, envFrom=FROM_SETTINGS),
        NAMESAKE,
        config_map(N8N_PORT="5678"),
    ),
    "perhaps set": ("warning", running(N8N, envFrom=FROM_SETTINGS), NAMESAKE),
    "a Job": ("warning", running(N8N, kind="Job"), NAMESAKE),
    "no Service": ("pass", running(N8N)),
    "another name": ("pass", running(N8N), service("n8n-01")),
    "another namespace": ("pass", running(N8N), service("n8n", namespace="other")),
    "headless": ("pass", running(N8N), service("n8n", clusterIP="None")),
    "perhaps headless": ("pass", running(N8N), service("n8n", clusterIP=UNKNOWN)),
    "an ExternalName": ("pass", running(N8N), service("n8n", type="ExternalName")),
    "merely named like the container": ("pass", running(OTHER), service("main"), service("other")),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_a_service_from_elsewhere_counts():
    assert rule(running(N8N), existing=[manifest("v1", "Service", "n8n")]) == "error"


def test_crossguard_stops_whichever_comes_last():
    assert rule.blocks_on_arrival(running(N8N), NAMESAKE)
    assert rule.blocks_on_arrival(NAMESAKE, running(N8N))
    assert not rule.blocks_on_arrival(NAMESAKE, running(N8N, envFrom=FROM_SETTINGS))


@pytest.mark.parametrize(
    ("name", "level"), [("MY_APP_PORT", "error"), ("MY_APP_SERVICE_HOST", "warning")]
)
def test_a_user_records_a_variable(name, level):
    objects = running(OTHER), service("my-app")
    assert levels_given({"readsVariables": [name]}, rule.rule, *objects) == [level]
