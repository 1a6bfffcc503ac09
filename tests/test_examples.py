"""The example for EKS keeps its promises: short files, no patch, no finding, and it deploys."""

import json
import shutil

import pytest

from stackctl.cli import main
from stackctl.project.rendering import render
from stackctl.project.stack_files import stacks_in
from tests.support.sandbox import POLICY_PACK
from tests.support.stacks import ROOT, pod_template

EKS = ROOT / "examples" / "eks"
STACKS = ["production", "staging"]


@pytest.mark.parametrize("name", STACKS)
def test_an_environment_is_short_and_has_no_patch_and_no_finding(name, monkeypatch, capsys):
    monkeypatch.chdir(EKS)
    stacks = {it.name: it for it in stacks_in(EKS)}
    assert list(stacks) == STACKS
    assert len(stacks[name].path.read_text().splitlines()) <= 10
    assert "patches" not in stacks[name].settings
    assert main(["check", "--stack", name, "--format", "json"]) == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["findings"], printed.err) == ([], "")

    objects = render(stacks[name]).objects
    assert "StatefulSet" not in {obj["kind"] for obj in objects}
    assert "AWS_ACCESS_KEY_ID" not in str(objects)
    pods = [it["spec"] for obj in objects if (it := pod_template(obj))]
    assert len(pods) == 6
    assert all(pod["containers"][0]["image"].startswith("registry.example.com/") for pod in pods)


def test_the_example_is_the_project_that_init_writes():
    templates = ROOT / "stackctl" / "init" / "templates"
    for own, template in (("Pulumi.yaml", "project.yaml"), ("__main__.py", "program.py.in")):
        assert (EKS / own).read_text() == (templates / template).read_text()


@pytest.mark.slow
def test_the_api_server_admits_the_example_and_the_pack_is_quiet(fresh_sandbox):
    cluster = fresh_sandbox
    cluster.kubectl("config", "set-context", "eks-staging", "--cluster=sandbox", "--user=sandbox")
    cluster.kubectl("label", "nodes", "--all", "karpenter.sh/capacity-type=on-demand")
    cluster.kubectl("create", "priorityclass", "platform", "--value=1000")
    like = cluster.get("storageclass", "longhorn")
    cluster.apply(
        {key: like[key] for key in ("apiVersion", "kind", "provisioner")}
        | {"metadata": {"name": "gp3"}},
        {
            "apiVersion": "external-secrets.io/v1",
            "kind": "ClusterSecretStore",
            "metadata": {"name": "aws-secrets-manager"},
            "spec": {"provider": {"aws": {"service": "SecretsManager", "region": "eu-west-1"}}},
        },
    )
    program = cluster.program("", "staging")
    shutil.copytree(EKS, program.folder, dirs_exist_ok=True)
    output = program.up(*POLICY_PACK).output
    assert "[advisory]" not in output
    (pod,) = cluster.list("pods", "paperclip-system")
    assert pod["spec"]["priority"] == 1000
    assert cluster.get("externalsecret", "mirror", "paperclip-system")
