"""What is rendered for Ruflo's server. tests/applications/test_ruflo.py runs the server."""

import pytest

from agent_stack.policies import check
from tests.support.stacks import by_name, render_settings, settings_of

PLAIN_HTTP = {"COOKIE_SECURE": "false", "COOKIE_SAMESITE": "lax"}
ADDRESS = {"address": "192.168.55.240"}


def render(**ruflo):
    return render_settings(settings_of("frank", paperclip=None, ruflo=ruflo))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        pytest.param({}, {}, id="an HTTPS route"),
        pytest.param({"route": {"via": {"https": False}}}, PLAIN_HTTP, id="an HTTP route"),
        pytest.param({"route": None}, PLAIN_HTTP, id="a port-forward"),
        pytest.param({"route": None, "service": ADDRESS}, PLAIN_HTTP, id="an address"),
        pytest.param({"service": ADDRESS}, PLAIN_HTTP, id="an address beside an HTTPS route"),
        pytest.param({"service": {"type": "LoadBalancer"}}, PLAIN_HTTP, id="any address"),
        pytest.param(
            {"route": None, "env": {"COOKIE_SECURE": "true"}},
            PLAIN_HTTP | {"COOKIE_SECURE": "true"},
            id="the user's own choice",
        ),
    ],
)
def test_the_cookie_suits_every_way_in(settings, expected):
    env = render(**settings).container("Deployment/ruflo", "ruflo")["env"]
    assert len(by_name(env)) == len(env)
    assert {it["name"]: it["value"] for it in env if it["name"] in PLAIN_HTTP} == expected


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("/app/db/ui", []), ("/tmp/db", [("state-path-not-persisted", "error")])],
)
def test_the_policies_see_the_server_behind_its_wrapper_and_follow_its_state(folder, expected):
    findings = check(render(env={"RVF_DB_PATH": folder}).objects).findings
    assert [(it.rule, it.level) for it in findings if it.name == "ruflo"] == expected
