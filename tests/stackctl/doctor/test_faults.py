"""Every fault is planted in a copy of frank of its own, all in one sandbox."""

import base64
import itertools
import re
import shlex
import subprocess
import time
from dataclasses import dataclass

import pytest
import yaml

from stackctl.cli import main
from stackctl.doctor import diagnose
from stackctl.doctor.check import Check, Findings, warning
from stackctl.doctor.checks import CHECKS
from stackctl.doctor.report import as_json, as_text
from stackctl.doctor.snapshot import Snapshot
from stackctl.doctor.workloads import Container, containers
from stackctl.live.cluster import POD, Cluster, is_ready
from tests.support.doctor import fleet as fleets
from tests.support.doctor.faults import FAULTS
from tests.support.doctor.sites import APPLICATIONS, BACKUP, DATABASE, PULUMI, Site, ago, cgroup
from tests.support.kubelet import serving_kubelet
from tests.support.sandbox import PROJECT, wait_for
from tests.support.stacks import render_settings, render_stack, settings_of

# Mostly two faults of one pod, which cannot be composed from recordings.
PLANTED_PAIRS = [
    ("database_down", "oom_at_the_limit"),
    ("database_down", "required_key_gone"),
    ("database_down", "probe_gets_403"),
    ("store_down", "write_once_secret_deleted"),
    ("s6_not_pid_1", "node_oom"),
    ("image_missing", "child_oom"),
    ("s6_not_pid_1", "readiness_fails"),
    ("rolling_update_across_nodes", "address_taken"),
    ("readiness_fails", "selector_edited"),
    ("backup_stale", "restore_interrupted"),
]
CASES = [(name,) for name in FAULTS] + PLANTED_PAIRS


def summaries(findings, site):
    """Returns the findings that are not ok, sorted, in the form of `Fault.summary`."""
    shortened = (
        re.sub(r"[-\w]+/|, container", "", f"{it.status} {it.id} {it.object}")
        for it in findings
        if it.status != "ok"
    )
    return sorted(each.replace(site.tag, "TAG") for each in shortened)


def expected(names):
    return sorted(FAULTS[name].summary for name in names)


@dataclass
class Fleet:
    sandbox: object
    cluster: Cluster
    healthy: Site
    sites: dict
    findings: dict
    before: list
    after: list


def new_site(number, folder, names):
    faults = [FAULTS[name] for name in names]
    applications = {each for fault in faults for each in fault.applications} or APPLICATIONS
    return Site(number, folder, applications, faults[0].settings if faults else None)


@pytest.fixture(scope="module")
def fleet(start_sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacks")
    sites = {names: new_site(n, folder, names) for n, names in enumerate([(), *CASES])}
    with start_sandbox() as sandbox, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
        cluster = Cluster("sandbox")
        for names, site in sites.items():
            site.sandbox, site.cluster = sandbox, cluster
            if "dead_node" in "".join(names):
                fleets.add_private_nodes(site)
        fleets.deploy(list(sites.values()), cluster)
        with serving_kubelet(sandbox) as kubelet:
            fleets.serve(kubelet, sites.values())
            wait_until_quiet(cluster)
            before = fleets.everything(cluster, sites[()])
            fleets.in_parallel(lambda case: [FAULTS[it].plant(sites[case]) for it in case], CASES)
            wait_until_quiet(cluster)
            deadline = time.monotonic() + 30
            findings = {names: settled(names, site, deadline) for names, site in sites.items()}
            after = fleets.everything(cluster, sites[()])
            yield Fleet(sandbox, cluster, sites[()], sites, findings, before, after)


def wait_until_quiet(cluster):
    seen = None
    while seen != (seen := [it["metadata"]["resourceVersion"] for it in cluster.list(POD)]):
        time.sleep(1)


def settled(names, site, deadline):
    """Repeats the diagnosis until it is right or the deadline passes, as controllers may lag."""
    while True:
        findings = diagnose(site.rendering, site.cluster)
        if summaries(findings, site) == expected(names) or time.monotonic() > deadline:
            return findings
        time.sleep(0.5)


def test_a_healthy_stack_passes_every_check(fleet):
    turned_off = ("backup", "hermes-install", "hermes-sessions", "interrupted-deploy")
    passed = {(check.id, "ok") for check in CHECKS if check.id not in turned_off}
    assert {(it.id, it.status) for it in fleet.findings[()]} == passed


@pytest.mark.parametrize("names", CASES, ids="+".join)
def test_the_cause_is_named_and_nothing_else(fleet, names):
    findings = fleet.findings[names]
    text = as_text(findings)
    assert summaries(findings, fleet.sites[names]) == expected(names), text
    if len(names) == 1:
        assert [part for part in FAULTS[names[0]].says if part not in text] == [], text


def test_every_pair_of_faults_that_touch_different_objects_gives_both_causes(fleet):
    healthy = fleet.healthy
    base = fleets.parts_of(healthy, fleet.after, healthy)
    kinds = ("Node", "StorageClass", "Namespace", "CiliumLoadBalancerIPPool")
    shared = [it for it in fleet.after if it["kind"] in kinds]
    shared = [it for it in shared if "site" not in it["metadata"]["name"]]
    shared += [it for it in fleet.after if it["metadata"]["name"].endswith("-placeholder")]
    sites = {name: fleet.sites[name,] for name, fault in FAULTS.items() if not fault.settings}
    changed = {
        name: fleets.changes(
            *(fleets.parts_of(site, it, healthy) for it in (fleet.before, fleet.after))
        )
        for name, site in sites.items()
    }
    wrong, composed = {}, 0

    for one, other in itertools.combinations(sites, 2):
        if changed[one].keys() & changed[other].keys():
            continue
        parts = base | changed[one] | changed[other]
        objects = [*shared, *itertools.chain(*parts.values())]
        answers = sites[one].containers | sites[other].containers
        findings = diagnose(healthy.rendering, fleets.Recorded(objects, answers))
        composed += 1
        if summaries(findings, healthy) != expected([one, other]):
            wrong[one, other] = as_text(findings)
    assert not wrong, "\n".join(f"{pair}\n{text}" for pair, text in wrong.items())
    assert composed > 500


def test_no_report_holds_a_secret_value_or_a_control_character(fleet):
    values = {
        base64.b64decode(value).decode()
        for obj in fleet.before + fleet.after
        if obj["kind"] == "Secret"
        for value in obj.get("data", {}).values()
        if len(value) > 12
    }
    reports = "".join(as_text(it) + as_json(it) for it in fleet.findings.values())
    assert values
    assert [value for value in values if value in reports] == []
    assert reports.replace("\n", "").isprintable()


def test_no_report_shows_a_python_collection(fleet):
    reports = "".join(map(as_text, fleet.findings.values()))
    assert re.findall(r"[\[({]'[^']*'[:,\]].*", reports) == []


def test_the_manuals_example_of_a_check_works(fleet, monkeypatch):
    page = (PROJECT / "docs" / "architecture.md").read_text()
    names = {"Snapshot": Snapshot, "Check": Check, "Findings": Findings}
    names |= {"Container": Container, "containers": containers, "warning": warning}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    monkeypatch.setattr("stackctl.doctor.diagnosis.CHECKS", [names["CHECK"]])
    monkeypatch.setitem(fleet.healthy.containers.missing, "ruflo", "/tmp")
    findings = diagnose(fleet.healthy.rendering, fleet.cluster)
    assert summaries(findings, fleet.healthy) == ["warning tmp Deployment ruflo ruflo"]
    assert findings[0].fix.endswith("-c ruflo")


def test_every_setting_that_a_fix_changes_is_one_that_the_stack_takes(fleet):
    fixes = "\n".join(it.fix for found in fleet.findings.values() for it in found)
    changes = set(re.findall(r"config set --path agent-stack:(\S+) (\S+)", fixes))
    assert len(changes) > 4
    for path, value in changes:
        change = yaml.safe_load(value)
        for key in reversed(path.split(".")):
            change = {key: change}
        assert (
            render_settings(settings_of("frank", **change)).objects != render_stack("frank").objects
        )


def test_every_fix_is_valid_shell_and_names_the_stack_or_its_context(fleet):
    fixes = {it.fix for found in fleet.findings.values() for it in found if it.status != "ok"}
    assert "" not in fixes
    subprocess.run(["sh", "-n"], input="\n".join(fixes), text=True, check=True)
    for line in "\n".join(fixes).splitlines():
        words = shlex.split(line, comments=True)
        assert not words or words[:3] == ["kubectl", "--context", "sandbox"] or "--stack" in words


def test_deleting_an_outdated_pod_brings_the_database_back(fleet):
    names = ("database_setting_corrected",)
    subprocess.run(["sh", "-ec", fleet.findings[names][0].fix], env=fleet.sandbox.env, check=True)
    wait_for(lambda: is_ready(fleet.sites[names].pod(DATABASE)))


@pytest.mark.parametrize(
    "name", ["rolling_update_across_nodes", "s6_not_pid_1", "ssh_keys_rotated"]
)
def test_a_pasted_fix_cures_the_fault(fleet, name):
    site = fleet.sites[name,]
    subprocess.run(["sh", "-ec", fleet.findings[name,][0].fix], env=fleet.sandbox.env, check=True)
    assert summaries(settled((), site, time.monotonic() + 30), site) == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (cgroup("max", oom_kill=3), None),
        ("cat: /sys/fs/cgroup/memory.max: No such file or directory", None),
        ("4294967296\n", None),
        (cgroup(oom=0, oom_kill=2), "its limit of 4Gi was not reached. Kills: 2."),
    ],
)
def test_a_kill_is_put_down_to_the_limit_only_on_evidence(fleet, monkeypatch, files, cause):
    monkeypatch.setitem(fleet.healthy.containers.cgroups, "ruflo-shell", files)
    findings = diagnose(fleet.healthy.rendering, fleet.cluster)
    about = [it for it in findings if it.id == "oom-killed" and it.object.endswith("ruflo-shell")]
    assert [cause in it.cause for it in about if it.status != "ok"] == [True] * bool(cause)
    assert not any("no process" in it.cause for it in about)


def test_both_faults_of_hermes_are_named_together(fleet, monkeypatch):
    names = ("hermes_missing", "hermes_sessions_broken")
    site, other = (fleet.sites[name,] for name in names)
    monkeypatch.setattr(site, "containers", site.containers | other.containers)
    assert summaries(diagnose(site.rendering, fleet.cluster), site) == expected(names)


def test_ruflo_restarting_itself_for_the_model_list_is_no_crash(fleet):
    site = fleet.sites["liveness_kill",]
    said = "LiteLLM lists models, but this server failed to load them earlier. Restarting."
    site.crash("ruflo", "ruflo", said, code=0, reason="Completed")
    site.set_container(
        "ruflo", "ruflo", ready=True, state={"running": {"startedAt": ago(seconds=0)}}
    )
    assert summaries(settled((), site, time.monotonic() + 30), site) == []


def test_no_agent_run_yet_and_an_unknown_answer_about_sign_up_give_no_verdict(fleet, monkeypatch):
    site = fleet.healthy
    monkeypatch.setitem(site.containers.rows, "postgresql", "")
    monkeypatch.setitem(site.containers.sign_up, "refusal", "A_NEW_CODE")
    assert not {"agent-runs", "sign-up"} & {it.id for it in diagnose(site.rendering, fleet.cluster)}


def test_a_backup_that_succeeded_since_is_fine(fleet):
    site = fleet.sites["backup_failed_once",]
    site.set_status(site.rendered("CronJob/ruflo-backup"), lastSuccessfulTime=ago(seconds=0))
    assert [it.status for it in diagnose(site.rendering, fleet.cluster) if it.id == "backup"] == [
        "ok"
    ]


def test_more_pods_cost_no_more_calls(fleet):
    def calls():
        cluster = Cluster("sandbox")
        diagnose(site.rendering, cluster)
        return cluster.requests

    site = fleet.sites["readiness_fails",]
    few, pod = calls(), site.pod("ruflo")
    metadata = {"generateName": "more-", "namespace": pod["metadata"]["namespace"]}
    spec = {"containers": [{"name": "ruflo", "image": "other"}]}
    for _ in range(20):
        fleet.cluster.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        )
    assert calls() == few


def deploy_one(site, cluster):
    keys = site.secret("ruflo-shell-ssh-keys") | {"stringData": {"authorized_keys": "ssh-ed25519"}}
    for obj in *site.rendering.objects, keys:
        cluster.apply(obj, manager=PULUMI)
    site.cluster = cluster


def test_a_suspended_application_is_fine(fleet, tmp_path):
    site = Site(
        202, tmp_path, APPLICATIONS, {name: {"suspend": True} for name in APPLICATIONS} | BACKUP
    )
    deploy_one(site, fleet.cluster)
    assert site.live("Deployment/ruflo")["spec"]["replicas"] == 0
    assert summaries(settled((), site, time.monotonic() + 30), site) == []


def reader(fleet, tmp_path, monkeypatch, name, withheld=()):
    """Signs in as an account with the documented permissions, less some."""
    page = (PROJECT / "docs" / "doctor.md").read_text()
    role = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    role["metadata"]["name"] = name
    for rule in role["rules"]:
        rule["resources"] = [it for it in rule["resources"] if it not in withheld] or ["none"]
    kubectl = fleet.sandbox.kubectl
    fleet.sandbox.apply(role)
    kubectl("create", "serviceaccount", name)
    binding = (f"--clusterrole={name}", f"--serviceaccount=default:{name}")
    kubectl("create", "clusterrolebinding", name, *binding)
    config = yaml.safe_load(fleet.sandbox.sandbox.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": kubectl("create", "token", name).stdout.strip()}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    return Cluster("sandbox")


def test_the_documented_role_is_enough(fleet, tmp_path, monkeypatch):
    cluster = reader(fleet, tmp_path, monkeypatch, "reader")
    for names in (), ("address_taken",), ("node_oom",), ("crash_on_401",):
        site = fleet.sites[names]
        assert summaries(diagnose(site.rendering, cluster), site) == expected(names)


def test_a_check_that_lacks_permission_says_so_and_the_rest_go_on(fleet, tmp_path, monkeypatch):
    cluster = reader(fleet, tmp_path, monkeypatch, "limited", ["secrets", "pods/exec", "events"])
    findings = diagnose(fleet.sites["crash_that_logs_a_secret",].rendering, cluster)
    (failed,) = [it for it in findings if it.status == "failed"]
    assert failed.id == "crash-loop"
    assert "bad key" not in failed.cause
    unchecked = {it.id for it in findings if "you lack a permission" in it.cause}
    assert unchecked == {
        "missing-secret",
        "secret-not-synced",
        "oom-killed",
        "volume",
        "agent-runs",
        "events",
    }


@pytest.mark.parametrize(("name", "status"), [("volume_filling", 0), ("backup_stale", 1)])
def test_only_a_failure_sets_the_exit_status(fleet, capsys, name, status):
    assert main(["doctor", "--config", str(fleet.sites[name,].file)]) == status
    assert capsys.readouterr().out.endswith(f"Failed: {status}. Warnings: {1 - status}.\n")


@pytest.mark.parametrize(
    ("changes", "summary", "evidence"),
    [
        ({}, None, "Nothing is deployed"),
        ({"cluster": {"storageClass": "gold"}}, "StorageClass gold", "It has: local-path"),
        (
            {"paperclip": {"nodeSelector": {"kubernetes.io/hostname": "gpu-2"}}},
            "Deployment paperclip",
            "none matches kubernetes.io/hostname=gpu-2",
        ),
        (
            {
                "ruflo": {
                    "resources": {"requests": {"memory": "64Gi"}, "limits": {"memory": "70Gi"}}
                }
            },
            "Deployment ruflo",
            "mini-1 has 64Gi for a request of 65600Mi",
        ),
        (
            {"secretStore": {"manage": False, "infisical": None}},
            "ClusterSecretStore store-TAG",
            "does not create it",
        ),
        ({"routing": {"traefik": {"namespace": "edge"}}}, "Namespace edge", "create namespace"),
        (
            {"routing": {"traefik": None, "ingress": {"className": "nginx"}}},
            "IngressClass nginx",
            "It has: traefik.",
        ),
        (
            {
                "routing": {
                    "traefik": None,
                    "ingress": {"annotations": {"cert-manager.io/cluster-issuer": "acme"}},
                }
            },
            "ClusterIssuer acme",
            "gets no certificate",
        ),
        (
            {"routing": {"traefik": None, "gateway": {"name": "edge", "namespace": "default"}}},
            "Gateway edge",
            "routing.gateway",
        ),
    ],
)
def test_before_a_first_deploy_only_prerequisites_are_checked(
    fleet, tmp_path, changes, summary, evidence
):
    site = Site(200, tmp_path, APPLICATIONS, changes)
    findings = diagnose(site.rendering, fleet.cluster)
    failures = [it for it in summaries(findings, site) if it.startswith("failed")]
    assert failures == [f"failed prerequisites {summary}"] * bool(summary)
    assert {it.id for it in findings} == {"prerequisites", "missing-secret", "not-deployed"}
    assert evidence in as_text(findings)


def test_a_deployed_stack_with_no_node_and_no_class_has_those_two_causes(fleet, tmp_path):
    changes = {"cluster": {"storageClass": "gold"}, "ruflo": {"nodeSelector": {"zone": "moon"}}}
    site = Site(201, tmp_path, APPLICATIONS, changes)
    deploy_one(site, fleet.cluster)
    causes = ["failed prerequisites Deployment ruflo", "failed prerequisites StorageClass gold"]
    wait_for(lambda: summaries(diagnose(site.rendering, fleet.cluster), site) == causes)


def test_a_missing_api_is_named_once(fleet, tmp_path):
    def failures(site):
        findings = diagnose(site.rendering, fleet.cluster)
        return [(it.id, it.object) for it in findings if it.status == "failed"]

    def serve(is_served):
        patch = [{"op": "replace", "path": "/spec/versions/0/served", "value": is_served}]
        crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        fleet.cluster.patch(crd | {"metadata": {"name": "ingressroutes.traefik.io"}}, patch)
        wait_for(lambda: bool(failures(fleet.healthy)) != is_served)

    try:
        serve(False)
        for site in fleet.healthy, Site(200, tmp_path):
            assert failures(site) == [("prerequisites", "API traefik.io/v1alpha1")]
    finally:
        serve(True)
