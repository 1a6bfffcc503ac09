import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import paperclip, whole

rule = RuleUnderTest("paperclip-setting-refused")
PUBLIC = {"PAPERCLIP_DEPLOYMENT_EXPOSURE": "public"}


@pytest.mark.parametrize(
    ("variables", "verdict"),
    [
        ({}, "pass"),
        ({"TRUST_PROXY": "loopback, 10.0.0.0/8,fd00::/8"}, "pass"),
        ({"TRUST_PROXY": "2"}, "pass"),
        ({"TRUST_PROXY": "traefik"}, "error"),
        ({"TRUST_PROXY": "loopback,true"}, "error"),
        ({"PAPERCLIP_DEPLOYMENT_MODE": "local_trusted", "HOST": "0.0.0.0"}, "error"),
        ({"PAPERCLIP_DEPLOYMENT_MODE": "local_trusted", "HOST": "127.0.0.1"}, "pass"),
        ({"PAPERCLIP_SECRETS_MASTER_KEY": "f" * 64}, "pass"),
        ({"PAPERCLIP_SECRETS_MASTER_KEY": "z" * 43 + "="}, "pass"),
        ({"PAPERCLIP_SECRETS_MASTER_KEY": "!" * 32}, "pass"),
        ({"PAPERCLIP_SECRETS_MASTER_KEY": "change-me"}, "error"),
        ({"PAPERCLIP_AGENT_JWT_SECRET": ""}, "warning"),
        ({"PAPERCLIP_AGENT_JWT_SECRET": "", "BETTER_AUTH_SECRET": "x"}, "pass"),
        (PUBLIC | {"DATABASE_URL": UNKNOWN}, "warning"),
        (PUBLIC | {"PAPERCLIP_PUBLIC_URL": UNKNOWN}, "warning"),
        (PUBLIC | {"DATABASE_URL": UNKNOWN, "PAPERCLIP_PUBLIC_URL": UNKNOWN}, "pass"),
    ],
)
def test_a_wrong_value_is_an_error_and_a_missing_one_a_warning(variables, verdict):
    assert rule(paperclip(**{"PAPERCLIP_AGENT_JWT_SECRET": "x"} | variables)) == verdict


def test_an_unseen_secret_may_supply_what_is_missing():
    assert rule(paperclip(whole(name="unseen"), **PUBLIC)) == "pass"
