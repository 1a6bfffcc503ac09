"""The whole program, on the real engine and a real control plane."""

import json

import pytest

from tests.support.sandbox import POLICY_PACK, condition
from tests.support.stacks import render_minimal, render_settings, render_stack, settings_of

NAMESPACES = ("paperclip-system", "ruflo-system")


def everything(sandbox, kind):
    return [item for namespace in NAMESPACES for item in sandbox.list(kind, namespace)]


def claim_uids(sandbox):
    return {
        claim["metadata"]["name"]: (
            claim["metadata"]["uid"],
            "deletionTimestamp" in claim["metadata"],
        )
        for claim in everything(sandbox, "pvc")
    }


def refused_claims(result, claims):
    """The engine may stop at whichever claim it comes to first."""
    errors = [line for line in result.output.splitlines() if "error" in line]
    return {claim for claim in claims if any(claim in line for line in errors)}


def test_frank_comes_up_healthy(frank, sandbox):
    ready = {
        pod["metadata"]["labels"]["app.kubernetes.io/name"]: [
            status["ready"] for status in pod["status"]["containerStatuses"]
        ]
        for pod in everything(sandbox, "pods")
    }
    assert ready == {"paperclip": [True], "postgresql": [True, True], "ruflo": [True, True]}
    assert [claim["status"]["phase"] for claim in everything(sandbox, "pvc")] == ["Bound"] * 5
    secrets = everything(sandbox, "externalsecrets")
    assert [condition(secret)["reason"] for secret in secrets] == ["SecretSynced"] * 6
    addresses = [
        ingress["ip"]
        for service in everything(sandbox, "services")
        for ingress in service["status"]["loadBalancer"].get("ingress", [])
    ]
    assert addresses == ["192.168.55.212", "192.168.55.222"]


def test_a_second_up_changes_nothing(frank):
    assert "unchanged" in frank.fork().up("--expect-no-changes").stdout


def test_the_state_holds_what_render_shows_and_no_secret(frank, sandbox):
    exported = frank.pulumi("stack", "export").stdout
    in_state = {
        resource["urn"].split("::", 1)[1]: resource["inputs"]
        for resource in json.loads(exported)["deployment"]["resources"]
        if resource["type"].startswith("kubernetes:")
    }
    assert in_state == {
        resource.urn.split("::", 1)[1]: resource.inputs
        for resource in render_stack("frank").resources
        if resource.is_kubernetes_object
    }
    values = [v for secret in everything(sandbox, "secrets") for v in secret["data"].values()]
    assert values
    assert not [value for value in values if value in exported]


def test_both_outages_are_refused_when_patched_into_frank(frank, sandbox):
    program = frank.fork()
    patches = {
        "Deployment/paperclip": {"spec": {"strategy": None}},
        "Deployment/ruflo": {"spec": {"template": {"spec": {"shareProcessNamespace": True}}}},
    }
    program.edit(lambda config: config.update({"agent-stack:patches": patches}))
    refused = program.up("--continue-on-error", *POLICY_PACK, check=False)
    assert refused.returncode != 0
    assert "rwo-rolling-update" in refused.output or "s6-shared-pid-namespace" in refused.output
    assert [item["metadata"]["generation"] for item in everything(sandbox, "deployments")] == [1, 1]


def test_destroy_refuses_to_delete_a_claim(frank, sandbox):
    before = claim_uids(sandbox)
    result = frank.fork().pulumi("destroy", "--yes", check=False)
    assert result.returncode != 0
    assert refused_claims(result, before)
    assert "protected" in result.output
    assert claim_uids(sandbox) == before


@pytest.mark.parametrize(
    ("change", "prefix"),
    [
        (lambda config: config.pop("agent-stack:ruflo"), "ruflo-"),
        (lambda config: config["agent-stack:cluster"].update(storageClass="x"), ""),
    ],
    ids=["dropping an application", "changing the storage class"],
)
def test_an_edit_that_would_delete_a_claim_is_refused(frank, sandbox, change, prefix):
    before, program = claim_uids(sandbox), frank.fork()
    program.edit(change)
    result = program.pulumi("up", "--yes", check=False)
    assert result.returncode != 0
    refused = refused_claims(result, before)
    assert refused
    assert all(claim.startswith(prefix) for claim in refused)
    assert "protect" in result.output
    assert claim_uids(sandbox) == before


@pytest.mark.parametrize(
    ("changes", "causes"),
    [
        (
            {"agent-stack:paperclip": {"volme": {}, "volume": {"size": "10GB"}}},
            ["did you mean volume?", "did you mean 10Gi?"],
        ),
        ({"agent-stack:patches": {"Deployment/papreclip": {}}}, ["Deployment/paperclip?"]),
    ],
    ids=["settings", "patch"],
)
def test_a_mistake_stops_the_engine_before_any_resource(sandbox, changes, causes):
    program = sandbox.project("dev")
    program.edit(lambda config: config.update(changes))
    result = program.up(check=False)
    assert result.returncode != 0
    assert all(cause in result.output for cause in causes)
    assert "Traceback" not in result.output
    state = json.loads(program.pulumi("stack", "export").stdout)["deployment"]
    assert {each["type"] for each in state.get("resources", [])} <= {"pulumi:pulumi:Stack"}


def test_dev_deploys_and_its_database_volume_grows_in_place(sandbox):
    program = sandbox.project("dev")
    settings = {"namespace": "dev"}
    program.edit(lambda config: config.update({"agent-stack:paperclip": settings}))
    program.up(*POLICY_PACK)
    before = {pod["metadata"]["uid"]: condition(pod)["status"] for pod in sandbox.list("po", "dev")}
    assert list(before.values()) == ["True", "True"]

    settings["database"] = {"volume": {"size": "6Gi"}}
    program.edit(lambda config: config.update({"agent-stack:paperclip": settings}))
    program.up()
    claim = sandbox.get("pvc", "data-paperclip-db-postgresql-0", "dev")
    assert claim["spec"]["resources"]["requests"]["storage"] == "6Gi"
    assert {pod["metadata"]["uid"] for pod in sandbox.list("pods", "dev")} == set(before)


def other_options(routing):
    return render_minimal(
        routing=routing,
        litellmUrl="http://litellm.example.test",
        secretStore={
            "name": "other",
            "provider": {"aws": {"service": "SecretsManager", "region": "x"}},
        },
        ipPool={"name": "other", "blocks": [{"cidr": "192.0.2.0/24"}], "l2Policy": {}},
        paperclip={
            "route": {"host": "p.example.test"},
            "masterKey": {"store": "MASTER"},
            "database": {"password": {"store": "DB"}},
            "shell": {"sshKeys": {"store": "KEYS"}, "service": {"address": "192.0.2.9"}},
        },
        ruflo={
            "llm": {"key": {"existing": "llm"}},
            "shell": {"sshKeys": {"authorized": ["ssh-ed25519 AAAAC3 laptop"]}},
        },
    )


@pytest.mark.parametrize(
    "render",
    [
        lambda: render_stack("frank"),
        lambda: render_settings(settings_of("dev")),
        lambda: other_options({"gateway": {"name": "edge"}}),
        lambda: other_options({"ingress": {"className": "nginx"}}),
    ],
    ids=["frank", "dev", "gateway", "ingress"],
)
def test_the_api_server_accepts_every_object_strictly_and_every_pod_at_its_level(sandbox, render):
    objects = json.loads(json.dumps(render().objects))
    (level,) = {
        obj["metadata"]["labels"]["pod-security.kubernetes.io/enforce"]
        for obj in objects
        if obj["kind"] == "Namespace"
    }
    namespace = sandbox.namespace()
    sandbox.kubectl("label", "ns", namespace, f"pod-security.kubernetes.io/warn={level}")
    for obj in objects:
        metadata = obj["metadata"]
        # Out of the way of what other tests have deployed.
        metadata.update({"namespace": namespace} if "namespace" in metadata else {"name": "dry"})
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    result = sandbox.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", input=listed)
    assert len(result.stdout.splitlines()) == len(objects)
    assert "PodSecurity" not in result.stderr
    assert "unknown field" not in result.stderr
