import pytest

from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import HOST, in_front, ingress, paperclip, whole

rule = RuleUnderTest("agent-callback-through-proxy")
URL = f"https://{HOST}"


@pytest.mark.parametrize(
    ("server", "verdict"),
    [
        (paperclip(PAPERCLIP_PUBLIC_URL=URL), "warning"),
        (paperclip(PAPERCLIP_API_URL=URL), "warning"),
        (paperclip(PAPERCLIP_PUBLIC_URL=URL, PAPERCLIP_API_URL="http://127.0.0.1:3100"), "pass"),
        (paperclip(PAPERCLIP_PUBLIC_URL="http://192.0.2.1:3100"), "pass"),
        (paperclip(PAPERCLIP_PUBLIC_URL="http://["), "pass"),
        (paperclip(whole(name="unseen"), PAPERCLIP_PUBLIC_URL=URL), "pass"),
    ],
)
def test_the_callback_must_not_be_a_routed_host(server, verdict):
    assert rule(server, in_front(), ingress()) == verdict
