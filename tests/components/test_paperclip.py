import pytest

from agent_stack.components import Paperclip
from tests.support.stacks import Rendered, by_name, render_minimal, render_stack

SERVER = "Deployment/paperclip"


def configuration(rendered):
    return rendered["ConfigMap/paperclip-config"]["data"]


def test_it_works_alone_under_any_name():
    rendered = Rendered(lambda: Paperclip("desk"))
    assert rendered.names("Namespace") == ["desk-system"]
    assert rendered.names("PersistentVolumeClaim") == ["data-desk-db-postgresql-0", "desk-data"]


def test_one_host_gives_the_route_the_public_url_and_the_allow_list():
    rendered = render_minimal(paperclip={"route": {"host": "work.example.test"}})
    assert rendered["Ingress/paperclip"]["spec"]["rules"][0]["host"] == "work.example.test"
    assert configuration(rendered)["PAPERCLIP_PUBLIC_URL"] == "https://work.example.test"
    allowed = configuration(rendered)["PAPERCLIP_ALLOWED_HOSTNAMES"].split(",")
    assert {"work.example.test", "paperclip-lb.paperclip-system"} <= set(allowed)
    assert configuration(rendered)["PAPERCLIP_API_URL"] == "http://127.0.0.1:3100"


@pytest.mark.parametrize(
    ("settings", "url", "host"),
    [
        ({}, "http://localhost:3100", "localhost"),
        ({"service": {"address": "192.0.2.7"}}, "http://192.0.2.7:3100", "192.0.2.7"),
        ({"publicUrl": "https://a.test:8443/"}, "https://a.test:8443", "a.test"),
    ],
)
def test_the_public_urls_host_is_allowed_without_its_port(settings, url, host):
    data = configuration(render_minimal(paperclip=settings))
    assert data["PAPERCLIP_PUBLIC_URL"] == url
    assert host in data["PAPERCLIP_ALLOWED_HOSTNAMES"].split(",")


def test_http_probes_pass_the_hostname_guard_and_liveness_ignores_the_database():
    server = render_stack("dev").container(SERVER, "paperclip")
    for probe in ("startupProbe", "readinessProbe"):
        assert server[probe]["httpGet"]["httpHeaders"] == [{"name": "Host", "value": "localhost"}]
    assert "tcpSocket" in server["livenessProbe"]
    assert "command" not in server


def test_the_password_is_defined_before_the_url_that_uses_it():
    env = render_stack("dev").container(SERVER, "paperclip")["env"]
    assert [each["name"] for each in env[:3]] == [
        "PG_PASSWORD",
        "DATABASE_URL",
        "PAPERCLIP_AGENT_JWT_SECRET",
    ]
    assert "$(PG_PASSWORD)@paperclip-db-postgresql.paperclip-system.svc:5432" in env[1]["value"]


def test_the_pod_waits_for_its_claim_its_database_and_its_secrets():
    assert render_stack("frank").waits_for(SERVER) >= {
        "Namespace/paperclip-system",
        "PersistentVolumeClaim/paperclip-data",
        "StatefulSet/paperclip-db-postgresql",
        "ExternalSecret/paperclip-auth",
        "ConfigMap/paperclip-config",
    }


def test_every_namespaced_object_waits_for_its_namespace():
    frank = render_stack("frank")
    for obj in frank.objects:
        if (namespace := obj["metadata"].get("namespace")) in frank.names("Namespace"):
            target = f"{obj['kind']}/{obj['metadata']['name']}"
            assert f"Namespace/{namespace}" in frank.waits_for(target), target


def test_feature_secrets_are_optional_in_the_pod():
    sources = render_stack("frank").container(SERVER, "paperclip")["envFrom"]
    assert {"secretRef": {"name": "paperclip-brave", "optional": True}} in sources


def test_changed_configuration_restarts_the_pod_even_through_a_patch():
    def checksum(rendered):
        return rendered[SERVER]["spec"]["template"]["metadata"]["annotations"]["checksum/config"]

    patch = {"ConfigMap/paperclip-config": {"data": {"SERVE_UI": "false"}}}
    checksums = [
        checksum(render_stack("dev")),
        checksum(render_minimal(paperclip={"env": {"HEARTBEAT_SCHEDULER_ENABLED": False}})),
        checksum(render_minimal(paperclip={}, patches=patch)),
    ]
    assert len(set(checksums)) == 3


def test_a_shared_volume_does_not_allow_two_servers():
    rendered = render_minimal(paperclip={"volume": {"accessMode": "ReadWriteMany"}})
    assert rendered[SERVER]["spec"]["strategy"] == {"type": "Recreate"}


def test_the_optional_shell_shares_the_data_volume():
    rendered = render_minimal(paperclip={"shell": {}})
    mounts = by_name(rendered.container(SERVER, "paperclip-shell")["volumeMounts"])
    assert mounts["data"]["mountPath"] == "/paperclip"
    assert mounts["shell-inventory"]["mountPath"] == "/etc/paperclip-shell"


def test_an_existing_namespace_is_left_alone():
    rendered = render_minimal(paperclip={"namespace": "team", "createNamespace": False})
    assert rendered.names("Namespace") == []
    assert {obj["metadata"]["namespace"] for obj in rendered.objects} == {"team"}


TOOL_SECRET = "PAPERCLIP_TOOL_ACTION_SIGNING_SECRET"


def server_variables(patched_env=None, **paperclip):
    server = {"name": "paperclip", "env": patched_env}
    patches = {SERVER: {"spec": {"template": {"spec": {"containers": [server]}}}}}
    rendered = render_minimal(
        paperclip=paperclip, secretStore={"name": "vault"}, patches=patches if patched_env else {}
    )
    return by_name(rendered.container(SERVER, "paperclip")["env"])


@pytest.mark.parametrize("source", [{"generate": True}, {"store": "AUTH"}, {"existing": "mine"}])
def test_the_tool_signing_secret_is_derived_from_every_kind_of_auth_secret(source):
    variables = server_variables(authSecret=source)
    # Another value would void the approvals that are pending.
    assert variables[TOOL_SECRET]["value"] == "$(PAPERCLIP_AGENT_JWT_SECRET):tools"
    assert list(variables).index("PAPERCLIP_AGENT_JWT_SECRET") < list(variables).index(TOOL_SECRET)


def test_a_tool_signing_secret_that_the_stack_supplies_is_kept():
    assert TOOL_SECRET not in server_variables(secrets={"tools": {"store": {TOOL_SECRET: "KEY"}}})
    own = {"name": TOOL_SECRET, "valueFrom": {"secretKeyRef": {"name": "mine", "key": "key"}}}
    assert server_variables([own], secrets={"tools": {"existing": "mine"}})[TOOL_SECRET] == own


def test_the_tool_signing_secret_is_never_an_unexpanded_name():
    removed = {"name": "PAPERCLIP_AGENT_JWT_SECRET", "$patch": "delete"}
    assert TOOL_SECRET not in server_variables([removed])


@pytest.mark.parametrize(
    ("sign_up", "is_closed"), [("closed", True), ("open", False), (None, False)]
)
def test_closed_sign_up_reaches_the_server_and_changes_the_next_step(sign_up, is_closed):
    rendered = render_minimal(paperclip={"signUp": sign_up})
    variables = rendered["ConfigMap/paperclip-config"]["data"]
    assert variables.get("PAPERCLIP_AUTH_DISABLE_SIGN_UP") == ("true" if is_closed else None)
    assert ("bootstrap-admin" in rendered.outputs["nextStep"]) == is_closed
