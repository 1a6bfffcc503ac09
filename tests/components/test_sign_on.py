"""What may skip a route's sign-on, and who may name Ruflo's users."""

import pytest

from agent_stack.components import SettingsError
from agent_stack.components.core.patches import merge
from agent_stack.policies import check
from tests.support.sign_on import (
    LOGIN,
    ROUTING,
    SIGN_ON_PAGE,
    USER_HEADER,
    Echo,
    behind_sign_on,
    serving,
)
from tests.support.stacks import render_minimal

ROUTER = {"namespace": "traefik", "labels": {"app.kubernetes.io/name": "traefik"}}
WEBHOOKS = {
    "routing": ROUTING,
    "paperclip": {"route": {"host": "paperclip.example.test"}, "publicWebhooks": {}},
}
USERS = {
    "routing": ROUTING,
    "litellmUrl": "http://litellm.litellm.svc:4000",
    "networkPolicies": {"router": ROUTER},
    "ruflo": {
        "route": {"host": "ruflo.example.test"},
        "llm": {"key": {"existing": "llm"}},
        "userHeader": USER_HEADER,
    },
}
FIRE = "/api/routine-triggers/public/0a1b/fire"
OPEN = [
    FIRE,
    f"{FIRE}?source=ci",
    "/api/chat-webhooks/-x_Y9/microsoft-teams",
    "/api/chat-webhooks/agentmail/0a-1b",
    "/api/plugins/acme.github/webhooks/push.v2",
]
CLOSED = [
    "/",
    "/api/auth/sign-up/email",
    f"/api/auth/sign-up/email?{FIRE}",
    f"/api/auth{FIRE}",
    f"{FIRE}/more",
    f"{FIRE}d",
    f"{FIRE}%0a",
    f"{FIRE}/../../../../auth/sign-up/email",
    "/api/routine-triggers/0a1b/rotate-secret",
    "/api/routine-triggers/public/a/b/fire",
    "/api/chat-webhooks/../companies",
    "/api/chat-webhooks/%2e%2e/companies",
    "/api/chat-webhooks/..%2fauth/sign-up",
    "/api/chat-webhooks/a/..%5c..%5ccompanies",
    "/api/chat-webhooks/a%2fb",
    "/api/chat-webhooks/a/b;c",
    "/api/chat-webhooks-admin/a/b",
    "/api/plugins/acme.github/enable",
    "/api/plugins/acmexgithub/webhooks/push",
    "/api/plugins/another/webhooks/push",
]


def render(base, **changes):
    return render_minimal(**merge(base, changes))


def webhooks(**settings):
    return render(WEBHOOKS, paperclip={"publicWebhooks": settings})


def refusal(base, changes):
    with pytest.raises(SettingsError) as error:
        render(base, **changes)
    (problem,) = error.value.problems
    return str(problem)


@pytest.fixture(scope="module")
def echo():
    with serving(Echo) as port:
        yield port


@pytest.mark.slow
def test_traefik_opens_the_webhooks_and_nothing_else(tmp_path, echo):
    with behind_sign_on(tmp_path, webhooks(plugins=["acme.github"]), "paperclip", echo) as send:
        for path in OPEN:
            reply = send("POST", path)
            assert (reply.headers["Path"], reply.headers["Stamped"]) == (path, "yes")
            assert send("GET", path).status == SIGN_ON_PAGE
        assert {path: send("POST", path).status for path in CLOSED} == dict.fromkeys(
            CLOSED, SIGN_ON_PAGE
        )
        # Traefik passes on the path that it matched, so Paperclip cannot read it another way.
        assert send("POST", f"/api/auth/../..{FIRE}").headers["Path"] == FIRE
        assert send("POST", FIRE, {"Host": "other.example.test"}).status == 404
        assert send("POST", "/api/companies", {LOGIN: "ada"}).status == 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, 403),
        ({"alsoSkip": ["office-only"]}, 200),
        ({"alsoSkip": ["office-only"], "routines": False}, 403),
    ],
)
def test_an_allow_list_applies_to_webhooks_unless_it_is_skipped(tmp_path, echo, settings, status):
    with behind_sign_on(tmp_path, webhooks(**settings), "paperclip", echo, "192.0.2.1") as send:
        assert send("POST", FIRE).status == status
        assert send("GET", "/", {LOGIN: "ada"}).status == 403


def test_naming_the_sign_on_opens_nothing():
    named = render(WEBHOOKS, paperclip={"publicWebhooks": None})
    unnamed = {"traefik": {"signOn": None}}
    before = render(WEBHOOKS, paperclip={"publicWebhooks": None}, routing=unnamed)
    assert named.objects == before.objects


def without_sign_on(name):
    return [
        ({name: {"route": None}}, "needs a route, which"),
        ({name: {"route": {"manage": False}}}, "route.manage is false"),
        ({"routing": {"traefik": {"signOn": None}}}, "needs routing.traefik.signOn"),
        ({"routing": {"traefik": None, "ingress": {}}}, "needs routing.traefik. With an Ingress"),
        ({name: {"route": {"via": {"gateway": {"name": "a"}}}}}, "needs route.via.traefik."),
        ({"routing": {"traefik": {"signOn": "other"}}}, "signOn: must be one of middlewares"),
    ]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        *without_sign_on("paperclip"),
        ({"paperclip": {"publicWebhooks": {"alsoSkip": ["ofice"]}}}, "alsoSkip[0]: expected one"),
        ({"paperclip": {"publicWebhooks": {"plugins": ["a|.*"]}}}, "a plugin's id"),
        ({"paperclip": {"publicWebhooks": {"chat": False, "routines": False}}}, "opens no path"),
    ],
)
def test_webhooks_that_cannot_be_opened_exactly_are_refused(changes, says):
    assert says in refusal(WEBHOOKS, changes)


def patch(target, **spec):
    return {"patches": {target: {"spec": spec}}}


def in_server(**fields):
    return patch(
        "Deployment/ruflo", template={"spec": {"containers": [{"name": "ruflo", **fields}]}}
    )


def rule_with(*middlewares):
    rule = {"match": "Host(`a.example.test`)", "middlewares": [{"name": it} for it in middlewares]}
    return patch("IngressRoute/ruflo", routes=[rule])


def router(**peer):
    return {"networkPolicies": {"router": {"namespace": None, "labels": None} | peer}}


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        *without_sign_on("ruflo"),
        ({"networkPolicies": None}, "needs networkPolicies"),
        ({"ruflo": {"service": {"type": "LoadBalancer"}}}, "cannot go with a LoadBalancer"),
        ({"ruflo": {"network": {"clients": [{"namespace": "home"}]}}}, "lets other pods reach"),
        ({"ruflo": {"network": {"clients": [{"network": "10.0.0.0/8"}]}}}, "network 10.0.0.0/8"),
        (router(anywhere=True), "by namespace and labels"),
        (router(network="10.0.0.0/16"), "by namespace and labels"),
        (router(namespace="kube-system"), "by namespace and labels"),
        (patch("Service/ruflo-web", type="NodePort"), "lets everyone reach"),
        (patch("Service/ruflo-web", externalIPs=["192.0.2.1"]), "lets everyone reach"),
        (
            patch("Service/ruflo-shell", type="NodePort", ports=[{"name": "ui", "port": 3000}]),
            "lets everyone reach",
        ),
        (
            in_server(ports=[{"name": "http", "containerPort": 3000, "hostPort": 80}]),
            "lets everyone reach",
        ),
        (patch("Deployment/ruflo", template={"spec": {"hostNetwork": True}}), "hostNetwork"),
        (patch("NetworkPolicy/ruflo", ingress=[{"ports": [{"port": "http"}]}]), "everyone"),
        (
            patch("NetworkPolicy/ruflo", ingress=[{"ports": [{"port": 80, "endPort": 4000}]}]),
            "everyone",
        ),
        (patch("NetworkPolicy/ruflo-default-deny", ingress=[{}]), "ruflo-default-deny lets"),
        (
            patch("NetworkPolicy/ruflo", policyTypes=["Egress"])
            | {"ruflo": {"network": {"denyOtherPods": False}}},
            "no policy for incoming traffic",
        ),
        (rule_with("sign-on"), "every rule must have"),
        (rule_with("sign-on", "ruflo-clear-user"), "every rule must have"),
        (in_server(env=[{"name": "TRUSTED_EMAIL_HEADER", "value": "X-Other"}]), "a patch cannot"),
        ({"ruflo": {"env": {"TRUSTED_EMAIL_HEADER": "X-Other"}}}, "follows from userHeader"),
        ({"ruflo": {"userHeader": "X-Email: me"}}, "a header's name"),
    ],
)
def test_a_user_header_that_others_could_set_is_refused(changes, says):
    assert says in refusal(USERS, changes)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"ruflo": {"shell": {"service": {"type": "LoadBalancer"}}}},
        {"ruflo": {"network": {"clients": [{"namespace": "monitoring", "ports": [5565]}]}}},
        rule_with("ruflo-clear-user", "compress", "sign-on"),
    ],
)
def test_other_ports_and_middlewares_leave_the_user_header_safe(changes):
    rendered = render(USERS, **changes)
    assert rendered.waits_for("IngressRoute/ruflo") >= {"Middleware/ruflo-clear-user"}
    assert "forgeable-user-header" not in {it.rule for it in check(rendered.objects).findings}


@pytest.mark.slow
@pytest.mark.parametrize(("copies_user", "user"), [(True, "ada"), (False, "")])
def test_a_signed_on_user_cannot_name_another(tmp_path, echo, copies_user, user):
    with behind_sign_on(tmp_path, render(USERS), "ruflo", echo, copies_user=copies_user) as send:
        assert send("GET", "/", {LOGIN: "ada", USER_HEADER: "bob"}).headers["User"] == user
        assert send("GET", "/", {USER_HEADER: "bob"}).status == SIGN_ON_PAGE
