import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.builders import manifest
from tests.policies.networking import RuleUnderTest, app, container, env, port

rule = RuleUnderTest("pod-port-collision")
DECLARES = {"ports": [port(8081)]}
SETS = {"env": env(PORT="8081")}
INHERITS = {"envFrom": [{"configMapRef": {"name": "shared"}}]}
SHARED = manifest("v1", "ConfigMap", "shared", data={"PORT": "8081"})


def pair(first, second):
    return app("web", container("a", **first), container("b", **second))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (DECLARES, DECLARES, "error"),
        (DECLARES | SETS, SETS, "error"),
        (DECLARES | SETS, DECLARES | SETS, "error"),
        (SETS, SETS, "error"),
        (DECLARES, INHERITS, "error"),
        (INHERITS, INHERITS, "warning"),
        (SETS, SETS | {"args": ["worker"]}, "warning"),
        (SETS | {"args": ["worker"]}, DECLARES, "warning"),
        (DECLARES | SETS, {}, "pass"),
        (DECLARES, {"ports": [port(8081, protocol="UDP")]}, "pass"),
        (INHERITS, INHERITS | {"env": env(PORT="8082")}, "pass"),
        (DECLARES, {"env": env(PORT=UNKNOWN)}, "pass"),
        ({"env": env(PORT="0")}, {"env": env(PORT="0")}, "pass"),
    ],
)
def test_verdict(first, second, expected):
    assert rule(pair(first, second), SHARED) == expected


@pytest.mark.parametrize(("policy", "expected"), [(None, "pass"), ("Always", "error")])
def test_an_init_container_counts_only_as_a_sidecar(policy, expected):
    init = container("init", restartPolicy=policy, **DECLARES, **SETS)
    assert rule(app("web", container(**DECLARES), pod={"initContainers": [init]})) == expected


def test_the_value_of_a_variable_is_not_quoted():
    (finding,) = rule.findings(pair(SETS, SETS))
    assert "both a and b" in finding.message
    assert "8081" not in finding.message
