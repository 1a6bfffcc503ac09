"""frank's runbooks name these objects, so their kubectl lines break when one changes."""

import pytest
import yaml

from tests.support.stacks import by_name, render_stack

PAPERCLIP, RUFLO = "Deployment/paperclip", "Deployment/ruflo"
DATABASE = "StatefulSet/paperclip-db-postgresql"


@pytest.fixture
def frank():
    return render_stack("frank")


def test_the_claims_have_the_runbooks_names_and_sizes(frank):
    claims = {
        name: frank[f"PersistentVolumeClaim/{name}"]["spec"]
        for name in frank.names("PersistentVolumeClaim")
    }
    assert {name: spec["resources"]["requests"]["storage"] for name, spec in claims.items()} == {
        "paperclip-data": "10Gi",
        "data-paperclip-db-postgresql-0": "5Gi",
        "ruflo-data": "5Gi",
        "ruflo-shell-home": "10Gi",
        "ruflo-workspace": "20Gi",
    }
    assert {spec["storageClassName"] for spec in claims.values()} == {"longhorn"}


def test_data_is_protected_and_what_the_cluster_shares_is_retained(frank):
    def having(option):
        return {
            each.inputs["kind"] + "/" + each.inputs["metadata"]["name"]
            for each in frank.resources
            if getattr(each, option)
        }

    assert having("protect") == {
        *(f"PersistentVolumeClaim/{name}" for name in frank.names("PersistentVolumeClaim")),
        "Namespace/paperclip-system",
        "Namespace/ruflo-system",
        "ExternalSecret/paperclip-db-postgresql",
    }
    assert having("retain_on_delete") == {
        "CiliumLoadBalancerIPPool/default-pool",
        "CiliumL2AnnouncementPolicy/default-l2-policy",
        "ClusterSecretStore/infisical",
    }


def test_paperclip_is_one_pinned_container_with_12gi(frank):
    pod = frank.pod(PAPERCLIP)
    assert [each["name"] for each in pod["containers"]] == ["paperclip"]
    assert pod["nodeSelector"] == {"kubernetes.io/hostname": "gpu-1"}
    assert pod["tolerations"] == [
        {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    ]
    assert pod["containers"][0]["resources"] == {
        "requests": {"cpu": "250m", "memory": "512Mi"},
        "limits": {"cpu": "1", "memory": "12Gi"},
    }


@pytest.mark.parametrize("name", ["paperclip", "ruflo"])
def test_an_application_keeps_its_live_selector_and_is_recreated(frank, name):
    spec = frank[f"Deployment/{name}"]["spec"]
    assert spec["strategy"] == {"type": "Recreate"}
    assert spec["selector"]["matchLabels"] == {
        "app.kubernetes.io/name": name,
        "app.kubernetes.io/component": "server",
    }


def test_the_load_balancers_ask_for_their_addresses(frank):
    paperclip, shell = frank["Service/paperclip-lb"], frank["Service/ruflo-shell"]
    assert paperclip["metadata"]["annotations"]["lbipam.cilium.io/ips"] == "192.168.55.212"
    assert paperclip["spec"]["externalTrafficPolicy"] == "Local"
    assert shell["metadata"]["annotations"]["lbipam.cilium.io/ips"] == "192.168.55.222"
    assert [port["port"] for port in shell["spec"]["ports"]] == [22, *range(60016, 60032)]


def test_the_runbooks_psql_line_finds_the_applications_password(frank):
    env = by_name(frank.container(DATABASE, "postgresql")["env"])
    assert env["POSTGRES_PASSWORD"]["valueFrom"]["secretKeyRef"] == {
        "name": "paperclip-db-postgresql",
        "key": "password",
    }
    assert [each["name"] for each in frank.pod(DATABASE)["containers"]] == ["postgresql", "metrics"]
    assert frank[DATABASE]["spec"]["serviceName"] == "paperclip-db-postgresql-hl"


def test_the_routes_sit_in_traefiks_namespace_behind_the_sign_on(frank):
    route = frank["IngressRoute/ruflo"]
    (rule,) = route["spec"]["routes"]
    assert route["metadata"]["namespace"] == "traefik-system"
    assert rule["match"] == "Host(`ruflo.cluster.derio.net`)"
    assert rule["services"] == [{"name": "ruflo-web", "namespace": "ruflo-system", "port": 80}]
    assert [each["name"] for each in rule["middlewares"]] == [
        "ip-allowlist",
        "security-headers",
        "authentik-forwardauth",
    ]


def test_the_external_secrets_have_the_runbooks_names(frank):
    assert frank.names("ExternalSecret") == [
        "paperclip-auth",
        "paperclip-brave",
        "paperclip-db-postgresql",
        "paperclip-resend",
        "ruflo-llm",
        "ruflo-shell-alerts",
    ]


def test_ruflo_gets_the_virtual_key_and_no_database(frank):
    data = frank["ExternalSecret/ruflo-llm"]["spec"]["data"]
    assert {"secretKey": "OPENAI_API_KEY", "remoteRef": {"key": "RUFLO_LITELLM_KEY"}} in data
    server = frank.container(RUFLO, "ruflo")
    assert "DATABASE_URL" not in by_name(server["env"])
    assert server["readinessProbe"]["httpGet"]["path"] == "/api/v2/feature-flags"
    writable = {each["mountPath"] for each in server["volumeMounts"] if not each.get("readOnly")}
    assert writable == {"/app/db", "/workspace"}


def test_the_inventory_has_the_sections_that_the_reconciler_reads(frank):
    inventory = yaml.safe_load(frank["ConfigMap/ruflo-shell-inventory"]["data"]["inventory.yaml"])
    assert inventory["npm-global"] == ["claude-flow@alpha", "@openai/codex"]
    assert inventory["removed"] == {"mise": [], "npm-global": [], "pipx": [], "cargo": []}


def test_the_outputs_say_where_to_go(frank):
    assert frank.outputs["paperclipUrl"] == "https://paperclip.cluster.derio.net"
    assert frank.outputs["rufloSsh"] == "ssh agent@192.168.55.222"
    assert frank.outputs["rufloMosh"] == "mosh --port=60016:60031 agent@192.168.55.222"
    assert "claim the instance" in frank.outputs["nextStep"]


def test_the_provider_names_its_context_and_keeps_no_kubeconfig_path(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "/somewhere/else")
    resources = render_stack.__wrapped__("dev").resources
    (provider,) = (each.inputs for each in resources if each.type.startswith("pulumi:providers"))
    assert (provider["context"], provider["kubeconfig"]) == ("kind-dev", "")


def test_nothing_of_frank_is_a_default():
    text = yaml.safe_dump(render_stack("dev").objects)
    assert not [word for word in ("192.168", "derio.net", "gpu-1", "longhorn") if word in text]
