"""What a first deploy needs, checked against the sandbox's own objects with some changed."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import pytest

from stackctl.doctor import diagnose
from stackctl.doctor.report import as_text
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from stackctl.sandbox import fixtures
from tests.support.doctor.fleet import Recorded
from tests.support.stacks import settings_of, write_stack

HOST = {"route": {"host": "paperclip.example.test"}}
ISSUER = "cert-manager.io/cluster-issuer"
NAMESPACE = "paperclip-system"


def named(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"kind": kind, "metadata": metadata, **fields}


def issuer(kind, ready="True", namespace=None):
    status = {"conditions": [{"type": "Ready", "status": ready, "message": "no account"}]}
    return named(kind, "acme", namespace, status=status)


def controller(image, *args, kind="Deployment", name="main", labels=None):
    pod = {"containers": [{"name": name, "image": image, "args": list(args)}]}
    workload = named(kind, "controller", "system", spec={"template": {"spec": pod}})
    workload["metadata"]["labels"] = labels or {}
    return workload | {"apiVersion": "apps/v1"}


def diagnosis(rendering, *added, without=()):
    present = [it for it in fixtures.objects(0) if it["metadata"]["name"] not in without]
    return diagnose(rendering, Recorded([*present, *added], None))


def troubles(findings):
    return [f"{it.status} {it.object}" for it in findings if it.status != "ok"][:-1]


@cache
def render_text(text):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "Pulumi.test.yaml")
        write_stack(file, json.loads(text))
        return render(find_stack(None, file))


def render_stack(name, **changes):
    return render_text(json.dumps(settings_of(name, **changes)))


dev = partial(render_stack, "dev")


@pytest.mark.parametrize("stack", ["dev", "frank", "production", "staging"])
def test_the_sandbox_has_what_each_stack_needs(stack):
    # Staging uses frank's store.
    store = issuer("ClusterSecretStore") | {"metadata": {"name": "infisical"}}
    found = troubles(diagnosis(render_stack(stack), *[store] * (stack == "staging")))
    # These are the user's to make: the store's login, and SSH keys.
    assert [it for it in found if not it.startswith("warning Secret ")] == []


AUTH = {"paperclip": {"authSecret": {"existing": "mine", "key": "auth"}}}


@pytest.mark.parametrize(
    ("data", "says"), [(None, "It is missing"), ({"other": ""}, "lacks auth"), ({"auth": ""}, None)]
)
def test_an_existing_secret_must_be_there_with_its_key(data, says):
    secret = [named("Namespace", NAMESPACE), named("Secret", "mine", NAMESPACE, data=data)]
    findings = diagnosis(dev(**AUTH), *secret[: 2 if data else 1])
    assert troubles(findings) == [f"failed Secret {NAMESPACE}/mine"] * bool(says)
    assert (says or "") in as_text(findings)
    assert "--target" not in as_text(findings)


def test_a_borrowed_namespace_comes_before_its_secret_and_the_deploy_last():
    text = as_text(diagnosis(dev(paperclip=AUTH["paperclip"] | {"createNamespace": False})))
    steps = [f"create namespace {NAMESPACE}", "create secret generic mine", "pulumi up"]
    assert [text.count(step) for step in steps] == [1, 1, 1]
    assert sorted(steps, key=text.index) == steps


def test_the_namespace_of_the_stores_login_comes_before_the_login():
    text = as_text(diagnosis(render_stack("production"), without=["external-secrets"]))
    assert text.index("create namespace external-secrets") < text.index("create secret generic")


@pytest.mark.parametrize(
    ("ingress", "objects", "found"),
    [
        ({"annotations": {ISSUER: "acme"}}, [issuer("ClusterIssuer")], []),
        ({"annotations": {ISSUER: "acme"}}, [], ["failed ClusterIssuer acme"]),
        (
            {"annotations": {ISSUER: "acme"}},
            [issuer("ClusterIssuer", "False")],
            ["warning ClusterIssuer acme"],
        ),
        (
            {"annotations": {"cert-manager.io/issuer": "acme"}},
            [issuer("Issuer", namespace="other"), issuer("ClusterIssuer")],
            [f"failed Issuer {NAMESPACE}/acme"],
        ),
        (
            {"annotations": {"cert-manager.io/issuer": "acme"}},
            [issuer("Issuer", namespace=NAMESPACE)],
            [],
        ),
        (
            {"annotations": {"cert-manager.io/issuer": "a", "cert-manager.io/issuer-group": "b.c"}},
            [],
            [f"warning Ingress {NAMESPACE}/paperclip"],
        ),
        ({}, [], [f"warning Secret {NAMESPACE}/paperclip-tls"]),
        (
            {"className": "nginx", "annotations": {ISSUER: "acme"}},
            [],
            ["failed IngressClass nginx", "failed ClusterIssuer acme"],
        ),
        (
            {"className": "nginx", "annotations": {ISSUER: "acme"}},
            [named("IngressClass", "nginx"), issuer("ClusterIssuer")],
            [],
        ),
    ],
)
def test_an_ingress_needs_its_class_and_its_issuer(ingress, objects, found):
    assert troubles(diagnosis(dev(paperclip=HOST, routing={"ingress": ingress}), *objects)) == found


def test_an_ingress_with_no_class_needs_a_default_one():
    rendering = dev(paperclip=HOST, routing={"https": False})
    assert troubles(diagnosis(rendering)) == []
    assert troubles(diagnosis(rendering, without=["traefik"])) == ["warning IngressClass (default)"]


def test_a_route_needs_its_gateway():
    rendering = dev(paperclip=HOST, routing={"gateway": {"name": "edge", "namespace": "system"}})
    assert troubles(diagnosis(rendering)) == ["failed Gateway system/edge"]
    assert troubles(diagnosis(rendering, named("Gateway", "edge", "system"))) == []


IMAGE = "ghcr.io/external-secrets/external-secrets"
DIGEST = f"{IMAGE}@sha256:{'0' * 64}"


@pytest.mark.parametrize(
    ("workload", "status", "says"),
    [
        (controller(f"{IMAGE}:v0.19.2"), "ok", "0.19.2 or newer"),
        (controller(f"{IMAGE}:v0.100.0-ubi"), "ok", ""),
        (controller(f"{IMAGE}:v2.9.0"), "ok", ""),
        (controller(f"{IMAGE}:v0.16.2"), "failed", "runs version 0.16.2"),
        (controller("mirror.test:5000/eso:v0.9.20", name="external-secrets"), "failed", "0.9.20"),
        (controller(DIGEST, labels={"app.kubernetes.io/version": "v0.17.0"}), "failed", "0.17.0"),
        (controller(DIGEST), "warning", "not checked"),
        (
            controller(f"{IMAGE}:main", labels={"app.kubernetes.io/version": "v2.9.0"}),
            "warning",
            "not checked",
        ),
        (controller("other:v9.0.0"), "warning", "no Deployment runs it"),
    ],
)
def test_external_secrets_is_ok_only_if_known_to_be_new_enough(workload, status, says):
    findings = diagnosis(render_stack("dev"), workload, without=["external-secrets-placeholder"])
    (found,) = [it for it in findings if it.object == "External Secrets"]
    assert (found.status, says in found.cause) == (status, True)


CRDS = "--providers.kubernetescrd"
CROSSING = f"{CRDS}.allowCrossNamespace"
RESOLVER = "--certificatesResolvers.acme.acme.email=a@example.test"
ELSEWHERE = {"namespace": "traefik-system", "allowCrossNamespace": True}


@pytest.mark.parametrize(
    ("traefik", "flags", "status", "says"),
    [
        (ELSEWHERE, [CRDS], "failed", "answers 404"),
        (ELSEWHERE, [f"{CROSSING}=false"], "failed", "answers 404"),
        (ELSEWHERE, [f"{CROSSING}=true"], "ok", ""),
        (ELSEWHERE, [CROSSING], "ok", ""),
        (ELSEWHERE, [CRDS, "--configFile=/etc/traefik.yaml"], "warning", "not checked"),
        (ELSEWHERE, [], "warning", "not checked"),
        ({"middlewares": ["auth/sso"], "allowCrossNamespace": True}, [CRDS], "failed", "404"),
        ({"middlewares": ["sso", "sso@file"]}, [CRDS], "ok", ""),
        ({"certResolver": "acme"}, [CRDS, RESOLVER], "ok", ""),
        ({"certResolver": "other"}, [CRDS, RESOLVER], "failed", "It has: acme."),
    ],
)
def test_traefik_must_allow_what_a_route_asks(traefik, flags, status, says):
    rendering = dev(paperclip=HOST, routing={"traefik": traefik})
    findings = diagnosis(rendering, controller("traefik:v3.7.1", *flags, kind="DaemonSet"))
    (found,) = [it for it in findings if it.object.startswith("IngressRoute")]
    assert (found.status, says in found.cause) == (status, True)
