import pytest

from tests.policies.networking import RuleUnderTest, app, container, env, port, service
from tests.policies.wiring import keyed, whole

rule = RuleUnderTest("mcp-bridge-without-token")
BRIDGE = service("web", {"port": 80, "targetPort": 3001})


def bridge(image="acme/ruflo-mcp-bridge:1", **fields):
    return app("web", container(image=image, **fields))


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([bridge(), BRIDGE], "warning"),
        (
            [bridge(ports=[port(3001, "mcp")]), service("web", {"port": 80, "targetPort": "mcp"})],
            "warning",
        ),
        ([bridge(env=env(MCP_AUTH_TOKEN="")), BRIDGE], "warning"),
        ([bridge(env=[keyed("MCP_AUTH_TOKEN")]), BRIDGE], "pass"),
        ([bridge(envFrom=[whole(name="unseen")]), BRIDGE], "pass"),
        ([bridge(), service("web", {"port": 3001, "targetPort": 3000})], "pass"),
        ([bridge("louislam/uptime-kuma:1"), BRIDGE], "pass"),
    ],
)
def test_the_port_needs_a_token_once_it_is_on_a_service(objects, verdict):
    assert rule(*objects) == verdict
