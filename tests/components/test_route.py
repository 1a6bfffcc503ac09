"""Routes as the real Traefik reads them from an API server."""

import http.client
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress

import pytest
import yaml

from stackctl.toolchain.cache import ensure
from tests.support.sandbox import wait_for
from tests.support.stacks import render_minimal, render_settings, render_stack, settings_of
from tests.support.tools import TRAEFIK

# No Service has a pod, so Traefik answers by itself and connects to nothing.
ROUTED, REFUSED = 503, 404
SIGN_ON = {"headers": {"customResponseHeaders": {"X-Signed-On": "yes"}}}
LAYOUTS = {
    "beside": ({"middlewares": ["sign-on"]}, ROUTED),
    "own-namespace": ({"namespace": "apps", "middlewares": ["apps/sign-on"]}, ROUTED),
    "service-elsewhere": ({"namespace": "traefik-system", "middlewares": ["sign-on"]}, REFUSED),
    "middleware-elsewhere": ({"middlewares": ["traefik-system/sign-on"]}, REFUSED),
    "by-provider": ({"middlewares": ["apps-sign-on@kubernetescrd"]}, REFUSED),
}
# Traefik serves nothing until it can list each of these.
OTHER_KINDS = (
    *("IngressRouteTCP", "IngressRouteUDP", "MiddlewareTCP", "ServersTransport"),
    *("ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService"),
)


def render_layout(name, **more):
    route = {"name": name, "host": f"{name}.example.test"}
    routing = {"traefik": LAYOUTS[name][0] | more}
    return render_minimal(paperclip={"namespace": "apps", "route": route}, routing=routing)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_route_that_traefik_refuses_by_default_gets_a_warning(name, caplog):
    render_layout(name, allowCrossNamespace=True)
    assert caplog.text == ""
    render_layout(name)
    warned = f"Traefik answers 404 for {name}.example.test" in caplog.text
    assert warned == (LAYOUTS[name][1] == REFUSED)


@pytest.mark.parametrize("stack", ["frank", "staging"])
def test_saying_that_traefik_has_the_option_changes_no_object(stack):
    as_before = settings_of(stack, routing={"traefik": {"allowCrossNamespace": None}})
    assert render_settings(as_before).objects == render_stack(stack).objects


def render_sign_on():
    """Open webhooks and a user header, with routes beside their Services."""
    return render_minimal(
        routing={"traefik": {"middlewares": ["sign-on"], "signOn": "sign-on"}},
        litellmUrl="http://litellm.litellm.svc:4000",
        networkPolicies={"router": {"namespace": "traefik", "labels": {"app": "traefik"}}},
        paperclip={
            "namespace": "apps",
            "route": {"name": "hooks", "host": "hooks.example.test"},
            "publicWebhooks": {},
        },
        ruflo={
            "namespace": "apps",
            "createNamespace": False,
            "route": {"name": "users", "host": "users.example.test"},
            "llm": {"key": {"existing": "llm"}},
            "userHeader": "X-Email",
        },
    )


def definition(kind):
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.traefik.io"},
        "spec": {
            "group": "traefik.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


@contextmanager
def traefik(cluster, folder, *options):
    """Gives a function from a host to the status, and whether the middleware ran."""
    shared = folder / "shared.yaml"
    shared.write_text(yaml.safe_dump({"http": {"middlewares": {"single-sign-on": SIGN_ON}}}))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [
        ensure(TRAEFIK) / "traefik",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
        f"--entryPoints.websecure.address=127.0.0.1:{port}",
        f"--providers.file.filename={shared}",
        "--providers.providersThrottleDuration=50ms",
        "--providers.kubernetesCRD.allowEmptyServices=true",
        *options,
    ]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE

    def ask(host, method="GET", path="/"):
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=10)
        with suppress(OSError):
            connection.request(method, path, headers={"Host": host, "Connection": "close"})
            with connection.getresponse() as answer:
                return answer.status, "X-Signed-On" in answer.headers

    with subprocess.Popen(command, env={"KUBECONFIG": cluster.sandbox.kubeconfig}) as process:
        try:
            wait_for(lambda: ask("paperclip.example.test") == (ROUTED, True))
            yield ask
        finally:
            process.kill()


def test_traefik_serves_production_by_default_and_the_rest_with_the_option(fresh_sandbox, tmp_path):
    cluster = fresh_sandbox
    cluster.apply(*map(definition, OTHER_KINDS))
    cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    objects = {
        (obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace")): obj
        for rendered in (render_stack("production"), render_sign_on(), *map(render_layout, LAYOUTS))
        for obj in rendered.objects
        if obj["kind"] in ("Namespace", "Service", "IngressRoute", "Middleware")
    }
    kind = {"apiVersion": "traefik.io/v1alpha1", "kind": "Middleware", "spec": SIGN_ON}
    homes = ("apps", "traefik-system")
    middlewares = [kind | {"metadata": {"name": "sign-on", "namespace": it}} for it in homes]
    cluster.apply(*objects.values(), *middlewares)

    expected = {name: status for name, (_, status) in LAYOUTS.items()}
    expected |= dict.fromkeys(("ruflo", "hooks", "users"), ROUTED)
    with traefik(cluster, tmp_path) as ask:
        for name, status in expected.items():
            assert (name, *ask(f"{name}.example.test")) == (name, status, status == ROUTED)
        assert ask("hooks.example.test", "POST", "/api/chat-webhooks/a/slack") == (ROUTED, False)
    with traefik(cluster, tmp_path, "--providers.kubernetesCRD.allowCrossNamespace=true") as ask:
        assert {ask(f"{name}.example.test") for name in expected} == {(ROUTED, True)}
