"""The real Ruflo behind the real Traefik, with its users from the sign-on's header."""

import json

import pytest

from tests.support.applications import request
from tests.support.gateway import Gateway
from tests.support.ruflo import Ruflo
from tests.support.sign_on import LOGIN, ROUTING, USER_HEADER, behind_sign_on

pytestmark = pytest.mark.slow

ADA, BOB = "ada@example.test", "bob@example.test"
SITE = {
    "routing": ROUTING,
    "networkPolicies": {"router": {"namespace": "traefik", "labels": {"app": "traefik"}}},
}


@pytest.fixture(scope="module")
def gateway():
    with Gateway() as gateway:
        yield gateway


def start_conversation(send, user):
    headers = {LOGIN: user, "Content-Type": "application/json"}
    reply = send("POST", "/conversation", headers, json.dumps({"model": "local-model"}))
    return reply.json["conversationId"], reply.headers["Set-Cookie"].partition(";")[0]


def listed(reply):
    return [each["id"] for each in reply.json["json"]["conversations"]]


@pytest.fixture(scope="module")
def site(tmp_path_factory, gateway):
    folder = tmp_path_factory.mktemp("ruflo")
    with Ruflo(folder, gateway, SITE, userHeader=USER_HEADER) as ruflo:
        ruflo.start()
        with behind_sign_on(folder, ruflo.rendered, "ruflo", ruflo.port) as send:
            yield ruflo, send, {user: start_conversation(send, user) for user in (ADA, BOB)}


@pytest.mark.parametrize(("user", "other"), [(ADA, BOB), (BOB, ADA)])
def test_each_user_has_their_own_conversations_in_any_browser(site, user, other):
    _, send, made = site
    (own, _), (others, others_cookie) = made[user], made[other]
    pretending = {LOGIN: user, USER_HEADER: other, "Cookie": others_cookie}
    for headers in ({LOGIN: user}, pretending):
        assert listed(send("GET", "/api/v2/conversations", headers)) == [own]
        assert send("GET", f"/api/v2/conversations/{own}", headers).status == 200
        assert send("GET", f"/api/v2/conversations/{others}", headers).status == 403


@pytest.mark.parametrize(("user", "other"), [(ADA, BOB), (BOB, ADA)])
def test_a_reloaded_page_shows_the_users_conversation(site, user, other):
    _, send, made = site
    (own, cookie), (others, _) = made[user], made[other]
    headers = {LOGIN: user, "Cookie": cookie, "Accept": "text/html"}
    page = send("GET", f"/conversation/{own}", headers)
    assert page.status == 200
    assert own in page.body.decode()
    assert others not in page.body.decode()
    assert send("GET", f"/conversation/{others}", headers).status == 302


def test_inside_the_pod_no_header_is_a_stranger_and_any_header_is_believed(site):
    ruflo, _, made = site
    conversation, cookie = made[ADA]
    for headers, seen in (({"Cookie": cookie}, []), ({USER_HEADER: ADA}, [conversation])):
        assert listed(request(ruflo.port, "GET", "/api/v2/conversations", headers)) == seen
    assert ruflo.passes("readinessProbe")


def test_earlier_conversations_are_hidden_and_return_without_the_setting(tmp_path, gateway):
    with Ruflo(tmp_path, gateway) as before:
        before.start()
        conversation = before.start_conversation()
    with Ruflo(tmp_path, gateway, SITE, userHeader=USER_HEADER) as ruflo:
        ruflo.start()
        headers = {USER_HEADER: ADA, "Cookie": before.cookie}
        assert listed(request(ruflo.port, "GET", "/api/v2/conversations", headers)) == []
    with Ruflo(tmp_path, gateway) as after:
        after.start()
        after.cookie = before.cookie
        assert listed(after.call("/api/v2/conversations")) == [conversation]
