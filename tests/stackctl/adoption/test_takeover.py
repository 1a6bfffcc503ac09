"""One adoption of frank, from the first refusal to the empty preview, with the real engine."""

import copy
import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from agent_stack.policies.kube.objects import ObjectName
from stackctl import cli
from stackctl.adoption.ownership import MANAGER
from stackctl.live.cluster import Cluster
from tests.support import live_frank
from tests.support.adoption import put
from tests.support.live_frank import PAPERCLIP, PASSWORDS, RUFLO
from tests.support.sandbox import POLICY_PACK, run, wait_for
from tests.support.stacks import by_name, render_stack

DATABASE = "paperclip-db-postgresql"
DATABASE_CLAIM = f"data-{DATABASE}-0"


def apply(sandbox, manager, *objects, options=(), check=True):
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    arguments = ("--server-side", f"--field-manager={manager}", *options, "-f-")
    return sandbox.kubectl("apply", *arguments, input=manifest, check=check)


def deploy_as_argo_did(sandbox):
    objects = [obj for owned in live_frank.by_application().values() for obj in owned]
    applications = live_frank.applications()
    sandbox.kubectl("create", "namespace", "argocd")
    apply(sandbox, "argocd-controller", *objects, *applications)
    apply(sandbox, "argocd-controller", *applications, options=["--subresource=status"])
    apply(sandbox, "kubectl", next(obj for obj in objects if obj["kind"] == "Deployment"))
    wait_for(lambda: [it["status"]["phase"] for it in sandbox.list("pods")] == ["Running"] * 4)


def data_of(sandbox):
    claims = {
        it["metadata"]["name"]: (it["metadata"]["uid"], it["spec"]) for it in sandbox.list("pvc")
    }
    secrets = {
        it["metadata"]["name"]: (it["metadata"]["uid"], it["data"])
        for it in sandbox.list("secrets", PAPERCLIP)
        if it["metadata"]["name"] in (DATABASE, "paperclip-auth")
    }
    return claims, secrets


def managers(sandbox, kind, name, namespace):
    shown = sandbox.kubectl("get", kind, name, "-n", namespace, "--show-managed-fields", "-ojson")
    entries = json.loads(shown.stdout)["metadata"]["managedFields"]
    return {it["manager"] for it in entries} - {"kube-controller-manager"}


def printed(label, text):
    return re.findall(rf"^  {label}: (.*)$", text, re.MULTILINE)


@pytest.fixture
def project(fresh_sandbox, monkeypatch):
    project = fresh_sandbox.project("frank")
    project.enter(monkeypatch)
    return project


@pytest.fixture
def adopt(project, capfd):
    def adopt(*flags, status):
        actual = cli.main(["adopt", "--stack", "frank", *flags])
        out, err = capfd.readouterr()
        assert actual == status, out + err
        assert not any(value in out + err for value in secret_spellings())
        return out

    return adopt


def secret_spellings():
    return [*PASSWORDS.values(), *live_frank.secret("s", "n", PASSWORDS)["data"].values()]


def test_frank_is_refused_then_adopted_through_interruptions(project, adopt, monkeypatch):
    sandbox = project.cluster
    assert "nothing to adopt" in adopt("--apply", status=0)
    deploy_as_argo_did(sandbox)
    before = data_of(sandbox)
    check_that_a_plain_deploy_fails(sandbox)

    mislay_a_password(project)
    refused = adopt("--apply", status=1)
    check_refusals(refused)
    assert "immutable" not in sandbox.get("secret", DATABASE, PAPERCLIP)
    flags = follow(project, refused)
    assert "root still lists paperclip, paperclip-db and ruflo" in adopt(*flags, status=0)
    assert managers(sandbox, "deploy", "paperclip", PAPERCLIP) == {"argocd-controller", "kubectl"}

    with monkeypatch.context() as patch:
        interrupt_at_request(patch, 6)
        adopt(*flags, "--apply", status=130)
    interrupt_the_deploy(project, flags)
    leave_a_create_pending(project)
    assert "Adopted." in adopt(*flags, "--apply", status=0)

    assert data_of(sandbox) == before
    assert "Already adopted." in adopt(status=0)
    project.preview("--expect-no-changes", *POLICY_PACK)
    check_objects(sandbox)
    check_state(project)


def check_that_a_plain_deploy_fails(sandbox):
    """What the provider would send, even when it is told to force."""
    stack = render_stack("frank")
    objects = [stack[it] for it in ("Deployment/paperclip", "Deployment/ruflo")]
    objects.append(stack["PersistentVolumeClaim/ruflo-workspace"])
    plain, forced = (
        apply(sandbox, "pulumi", *objects, options=["--dry-run=server", *it], check=False).stderr
        for it in ([], ["--force-conflicts"])
    )
    assert 'conflicts with "argocd-controller"' in plain
    assert "may not specify more than 1 handler type" in forced
    assert "rollingUpdate: Forbidden" in forced
    assert "field can not be less than" in forced


def mislay_a_password(project):
    key = "postgres-password"
    patch = json.dumps({"data": {key: None}})
    project.cluster.kubectl("patch", "secret", DATABASE, "-n", PAPERCLIP, "-p", patch)
    (project.folder / key).write_text(PASSWORDS[key])


def check_refusals(text):
    assert sorted(re.findall(r"^refused: (\S+): \w+ \S+/(\S+)$", text, re.MULTILINE)) == [
        ("argo-cd", "paperclip"),
        ("argo-cd", "paperclip-db"),
        ("argo-cd", "ruflo"),
        ("database-password", DATABASE),
        ("migration", "paperclip"),
        ("retired-container", "paperclip"),
        ("shared-object", "cilium-config"),
        ("shared-object", "infisical-extras"),
        ("shared-object", "traefik-extras"),
        ("unsafe-change", "ruflo-shell-home"),
        ("unsafe-change", "ruflo-workspace"),
    ]
    assert f"StatefulSet {RUFLO}/ruflo-db-postgresql (Argo CD's ruflo-db)" in text


def follow(project, text):
    """Nothing is done but what is printed. No container runs, so the dump is stood in for."""
    for setting in printed("set", text):
        path, _, value = setting.partition(": ")
        project.edit(lambda it: put(it, path, json.loads(value), "agent-stack:"))  # noqa: B023
    for command in printed("run", text):
        if " exec " in command:
            (project.folder / command.rpartition("> ")[2]).write_bytes(b"PGDMP")
        else:
            run(["sh", "-c", command], project.env)
    return shlex.split(" ".join(printed("add", text)))


def interrupt_at_request(patch, number):
    real, calls = Cluster.patch, iter(range(1, number))

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    patch.setattr(Cluster, "patch", interrupted)


def interrupt_the_deploy(project, flags):
    """Ctrl-C, as a terminal sends it, once Pulumi has begun to create objects."""
    command = [sys.executable, "-m", "stackctl", "adopt", "-s", "frank", "--apply", *flags]
    log = project.folder / "interrupted.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, process_group=0)
    try:
        created = re.compile(r"kubernetes:\S+ \S+ created \(")
        wait_for(lambda: created.search(log.read_text()) or process.poll() is not None, 120)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 130, log.read_text()


def leave_a_create_pending(project):
    """As a killed `up` does: the object exists, and the state knows only that it was begun."""
    file = project.backend / ".pulumi/stacks/agent-stack/frank.json"
    state = json.loads(file.read_text())
    latest = state["checkpoint"]["latest"]
    begun = next(it for it in latest["resources"] if manager_of(it) not in (None, MANAGER))
    latest["resources"].remove(begun)
    for resource in latest["resources"]:
        resource.pop("dependencies", None)
    latest["pending_operations"] = [{"type": "creating", "resource": begun}]
    file.write_text(json.dumps(state))
    file.with_name(f"{file.name}.attrs").unlink(missing_ok=True)


def manager_of(resource):
    return resource.get("outputs", {}).get("__fieldManager")


def check_objects(sandbox):
    paperclip = sandbox.get("deploy", "paperclip", PAPERCLIP)
    pod = paperclip["spec"]["template"]["spec"]
    assert [it["name"] for it in pod["initContainers"] + pod["containers"]] == [
        "wait-for-database",
        "paperclip",
    ]
    assert "HERMES_HOME" not in by_name(pod["containers"][0]["env"])
    assert paperclip["status"]["readyReplicas"] == 1
    assert managers(sandbox, "deploy", "paperclip", PAPERCLIP) == {MANAGER}
    assert sandbox.get("deploy", "ruflo", RUFLO)["spec"]["strategy"] == {"type": "Recreate"}
    assert sandbox.get("secret", DATABASE, PAPERCLIP)["immutable"]

    kinds = "deploy,sts,svc,pvc,cm,sa,externalsecrets,netpol"
    still_argos = {
        f"{it['kind']}/{it['metadata']['name']}"
        for it in sandbox.list(kinds, PAPERCLIP)
        if re.search("argocd|helm.sh", json.dumps(it))
    }
    assert still_argos == {
        "PersistentVolumeClaim/paperclip-shell-home",
        "Service/paperclip-shell",
        f"NetworkPolicy/{DATABASE}",
    }
    assert managers(sandbox, "ingressroute", "ruflo", "traefik-system") == {"argocd-controller"}

    # Its StatefulSet made this claim, and so used to own its size.
    grown = copy.deepcopy(render_stack("frank")[f"PersistentVolumeClaim/{DATABASE_CLAIM}"])
    grown["spec"]["resources"]["requests"]["storage"] = "6Gi"
    apply(sandbox, MANAGER, grown, options=["--dry-run=server"])


def check_state(project):
    text = project.pulumi("stack", "export").stdout
    deployment = json.loads(text)["deployment"]
    assert not deployment.get("pending_operations")
    shared = re.compile("IngressRoute|ClusterSecretStore|Cilium")
    assert {it["urn"].split("::", 2)[2] for it in deployment["resources"][1:]} == {
        it.urn.split("::", 2)[2]
        for it in render_stack("frank").resources
        if not shared.search(it.type) and it.type != "pulumi:pulumi:Stack"
    }
    # A create, which provider 4.29 would refuse for an object that exists, makes a new manager.
    existed = {ObjectName.of(it) for owned in live_frank.by_application().values() for it in owned}
    objects = filter(manager_of, deployment["resources"])
    assert {manager_of(it) for it in objects if ObjectName.of(it["inputs"]) in existed} == {MANAGER}
    # Every version of the state, the one right after the import among them.
    for file in project.backend.rglob("*.json"):
        assert not any(value in file.read_text() for value in secret_spellings())
