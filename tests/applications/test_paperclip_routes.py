"""The real Paperclip behind the real Traefik, where TLS has ended at a load balancer."""

import hashlib
import hmac
import json
from urllib.parse import urlsplit

import pytest

from tests.support.applications import new_node, running_paperclip
from tests.support.browser import ACCOUNT, Browser
from tests.support.sign_on import LOGIN, ROUTING, SIGN_ON_PAGE, behind_sign_on
from tests.support.stacks import render_minimal

pytestmark = pytest.mark.slow

HOST = "paperclip.example.test"
URL = f"https://{HOST}"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def rendered():
    settings = {
        "route": {"host": HOST},
        "allowPodAddress": True,
        "publicWebhooks": {"plugins": ["acme.github"]},
    }
    return render_minimal(routing=ROUTING | {"tlsTermination": "loadBalancer"}, paperclip=settings)


@pytest.fixture(scope="module")
def paperclip(rendered, tmp_path_factory):
    node = new_node(tmp_path_factory.mktemp("node"), rendered)
    with running_paperclip(node) as (_, paperclip):
        yield paperclip


@pytest.fixture(scope="module")
def send(rendered, paperclip):
    with behind_sign_on(paperclip.pod.node.folder, rendered, "paperclip", paperclip.port) as send:
        yield send


@pytest.fixture(scope="module")
def admin(paperclip):
    browser = Browser(URL, paperclip.port)
    browser.become_admin()
    return browser


@pytest.fixture(scope="module")
def new_trigger(admin, tmp_path_factory):
    """Gives a function from a signing mode to a new trigger's path and secret."""
    company = admin.post("companies", name="Webhooks")["id"]
    agent = admin.hire_reporter(company, tmp_path_factory.mktemp("agent") / "report")
    routine = admin.post(f"companies/{company}/routines", title="On push", assigneeAgentId=agent)

    def create(mode):
        made = admin.post(f"routines/{routine['id']}/triggers", kind="webhook", signingMode=mode)
        url = urlsplit(made["secretMaterial"]["webhookUrl"])
        assert url.netloc == HOST
        return url.path, made["secretMaterial"]["webhookSecret"]

    return create


def test_a_routines_webhook_needs_its_signature_and_no_sign_on(send, new_trigger):
    path, secret = new_trigger("github_hmac")
    body = b'{"ref": "main"}'

    def fire(key):
        signature = hmac.new(key.encode(), body, hashlib.sha256).hexdigest()
        return send(
            "POST", path, JSON | {"X-Hub-Signature-256": f"sha256={signature}"}, body
        ).status

    assert (fire(secret), fire("another")) == (202, 401)
    assert send("POST", path, JSON, body).status == 401


def test_a_trigger_with_no_signature_is_open_to_whoever_knows_its_url(send, new_trigger):
    path, _ = new_trigger("none")
    assert send("POST", path, JSON, "{}").status == 202


def test_this_release_refuses_a_triggers_own_bearer_token(send, new_trigger):
    """docs/routing.md warns of this. Paperclip takes the token for an agent's, and rejects it."""
    path, secret = new_trigger("bearer")
    reply = send("POST", path, JSON | {"Authorization": f"Bearer {secret}"}, "{}")
    assert reply.status == 401
    assert "agent" in reply.json["error"].lower()


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("/api/chat-webhooks/unknown/slack", "endpoint not found"),
        ("/api/chat-webhooks/agentmail/unknown", "Email inbox not found"),
        ("/api/plugins/acme.github/webhooks/push", "Plugin not found"),
    ],
)
def test_the_other_open_paths_lead_to_paperclips_webhook_handlers(send, path, says):
    assert says in send("POST", path, JSON, "{}").json["error"]


def test_a_login_works_over_the_plain_hop_and_only_after_the_sign_on(send, admin):
    headers, body = JSON | {"Origin": URL}, json.dumps(ACCOUNT)
    assert send("POST", "/api/auth/sign-in/email", headers, body).status == SIGN_ON_PAGE
    headers |= {LOGIN: "admin"}
    cookie = send("POST", "/api/auth/sign-in/email", headers, body).headers["Set-Cookie"]
    assert "; Secure" in cookie
    headers |= {"Cookie": cookie.partition(";")[0]}
    assert send("POST", "/api/companies", headers, '{"name": "Behind TLS"}').status == 201


def test_a_health_check_passes_with_the_pods_address_and_no_other(paperclip):
    hosts = {"10.244.1.23:3100": 200, HOST: 200, "10.244.1.24:3100": 403}
    assert {host: paperclip.health(host).status for host in hosts} == hosts
