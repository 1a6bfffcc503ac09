import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.builders import manifest
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import external

rule = RuleUnderTest("externalsecret-empty")
API = "external-secrets.io/v1"


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([external()], "error"),
        ([external(target={"template": {"data": {"a": "b"}}})], "error"),
        (
            [
                manifest(
                    API,
                    "ClusterExternalSecret",
                    "all",
                    None,
                    spec={"externalSecretSpec": {"data": []}},
                )
            ],
            "error",
        ),
        ([external(a="A")], "pass"),
        ([external(data_from=[{"extract": {"key": "a"}}])], "pass"),
        ([external(data_from=UNKNOWN)], "pass"),
        ([external(a="A"), external()], "warning"),
        ([manifest(API, "ExternalSecret", "a-patch", spec={"refreshInterval": "1h"})], "warning"),
    ],
)
def test_it_needs_data_or_data_from(objects, verdict):
    assert rule(*objects) == verdict
