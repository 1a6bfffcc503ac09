"""Pulumi.production.yaml, on the real engine and a control plane of its own."""

import json

import pytest

from tests.support.manifests import stackctl
from tests.support.sandbox import DISTANT_SCHEDULE, POLICY_PACK, condition, wait_for
from tests.support.stacks import ROOT, render_settings, render_stack, settings_of, write_stack

APPLICATIONS = ("paperclip", "ruflo")
# The class binds a claim only once a pod needs it.
LATE_BINDING = {"cluster": {"storageClass": "local-path"}}
NO_BACKUP_DUE = {"backup": {"schedule": DISTANT_SCHEDULE}}
SUSPENDED = {name: {"suspend": True} for name in APPLICATIONS}


def test_it_turns_everything_on_in_at_most_60_lines():
    assert len((ROOT / "Pulumi.production.yaml").read_text().splitlines()) <= 60
    rendered = render_stack("production")
    for name in APPLICATIONS:
        assert f"NetworkPolicy/{name}-default-deny" in rendered
        assert f"PrometheusRule/{name}" in rendered
        assert f"CronJob/{name}-backup" in rendered
        labels = rendered[f"Namespace/{name}-system"]["metadata"]["labels"]
        assert set(labels.values()) == {"restricted"}
    assert "ExternalSecret/paperclip-uploads" in rendered


@pytest.mark.parametrize("changes", [{}, SUSPENDED], ids=["running", "suspended"])
def test_it_gets_no_finding(changes, tmp_path, capsys):
    file = write_stack(tmp_path / "Pulumi.production.yaml", settings_of("production", **changes))
    result = stackctl(capsys, "check", "--config", str(file), "--format", "json")
    assert json.loads(result.out)["findings"] == []


def test_suspending_stops_the_pod_and_the_alerts_and_waits_for_no_address():
    running = render_stack("production")
    rendered = render_settings(settings_of("production", ruflo={"suspend": True}))
    assert [obj for obj in running.objects if obj not in rendered.objects] == [
        running[target]
        for target in (
            "Deployment/ruflo",
            "PrometheusRule/ruflo",
            "Service/ruflo-shell",
        )
    ]
    assert "PrometheusRule/ruflo" not in rendered
    assert rendered["Deployment/ruflo"]["spec"] == running["Deployment/ruflo"]["spec"] | {
        "replicas": 0
    }
    service = rendered["Service/ruflo-shell"]
    assert service["metadata"]["annotations"]["pulumi.com/skipAwait"] == "true"
    assert rendered.outputs["rufloStatus"] == "suspended"
    assert "ruflo is suspended" in rendered.outputs["nextStep"]
    assert "paperclipStatus" not in rendered.outputs


def ready_pods(cluster):
    return sorted(
        (pod["metadata"]["labels"]["app.kubernetes.io/name"], condition(pod).get("status"))
        for pod in cluster.list("pods")
    )


def data_uids(cluster):
    return {
        (each["kind"], each["metadata"]["name"]): each["metadata"]["uid"]
        for each in cluster.list("pvc,secrets")
        if "deletionTimestamp" not in each["metadata"]
    }


def pod_security_warnings(cluster, **changes):
    """From a strict dry run of every object, in the deployed Namespaces with their labels."""
    objects = render_settings(settings_of("production", **changes)).objects
    copies = [obj | {"metadata": obj["metadata"] | {"name": "copy"}} for obj in objects]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": copies})
    result = cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-f-", input=listed)
    assert len(result.stdout.splitlines()) == len(objects)
    return result.stderr.count("violate PodSecurity")


def test_it_deploys_and_keeps_its_data_through_a_suspension(fresh_sandbox):
    cluster, program = fresh_sandbox, fresh_sandbox.project("production")

    def up(*arguments, **changes):
        settings = settings_of("production", **LATE_BINDING, **NO_BACKUP_DUE, **changes)
        write_stack(program.stack_file, settings)
        program.up(*arguments)
        outputs = json.loads(program.pulumi("stack", "output", "--json").stdout)
        return [name for name, value in outputs.items() if value == "suspended"]

    # Ruflo starts out suspended, so no pod has ever asked for its claims.
    assert up(*POLICY_PACK, ruflo={"suspend": True}) == ["rufloStatus"]
    assert ready_pods(cluster) == [("paperclip", "True"), ("postgresql", "True")]
    assert cluster.get("pvc", "ruflo-data", "ruflo-system")["status"]["phase"] == "Pending"
    assert pod_security_warnings(cluster) == 0
    unfit = {"PodTemplate/ruflo-backup-restore": {"template": {"spec": {"hostPID": True}}}}
    assert pod_security_warnings(cluster, patches=unfit) == 1
    before = data_uids(cluster)
    assert sum(kind == "PersistentVolumeClaim" for kind, _ in before) == 5

    assert up(paperclip={"suspend": True}) == ["paperclipStatus"]
    wait_for(lambda: ready_pods(cluster) == [("postgresql", "True"), ("ruflo", "True")])

    assert up() == []
    assert ready_pods(cluster) == [("paperclip", "True"), ("postgresql", "True"), ("ruflo", "True")]
    assert data_uids(cluster) == before
    assert "advisory" not in program.preview("--expect-no-changes", *POLICY_PACK).output
