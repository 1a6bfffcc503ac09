import os
import shlex
import shutil
import sys

import psutil
import pytest

from stackctl.cli import main
from stackctl.sandbox import processes
from stackctl.sandbox.folder import Sandbox
from tests.support.sandbox import PROJECT, SandboxCluster, run, wait_for
from tests.support.workloads import pod

STACKCTL = [sys.executable, "-m", "stackctl", "sandbox"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project's"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("name: agent-stack\n")
    (folder / "Pulumi.a.yaml").write_text("config: {'agent-stack:cluster': {context: home}}")
    monkeypatch.chdir(folder)
    yield folder
    main(["sandbox", "stop"])


@pytest.mark.usefixtures("start_sandbox")
def test_a_sandbox_with_its_own_crds_starts_once_and_ends_with_its_folder(project, capsys):
    sandbox = Sandbox.of_project(project)
    assert main(["sandbox", "start", "--stack", "a"]) == 0
    assert "accept any spec, even a misspelt one: Application, " in capsys.readouterr().err
    records = processes.recorded(sandbox)
    assert main(["sandbox", "start"]) == 0
    assert "already running" in capsys.readouterr().err
    assert processes.recorded(sandbox) == records

    (project / "Pulumi.b.yaml").write_text("config: {'agent-stack:cluster': {context: away}}")
    assert main(["sandbox", "start", "--stack", "b"]) == 1
    assert "stands in for the cluster home" in capsys.readouterr().err

    cluster = SandboxCluster(sandbox)
    cluster.kubectl("--context=home", "get", "es,ippools,httproutes,ingressroutes")
    cluster.apply(pod())
    cluster.wait_until("pod", "app")

    shutil.rmtree(sandbox.root, ignore_errors=True)
    wait_for(lambda: not any(record.process() for record in records))


OWN_PROVIDER = """
import pulumi
import pulumi_kubernetes as k8s

provider = k8s.Provider("theirs", context="their-cluster")
options = pulumi.ResourceOptions(provider=provider)
k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, opts=options)
"""


@pytest.mark.usefixtures("start_sandbox")
def test_another_project_is_told_how_to_add_the_context_that_its_program_names(project, capsys):
    (project / "Pulumi.a.yaml").unlink()
    assert main(["sandbox", "start"]) == 0
    command = capsys.readouterr().err.splitlines()[-1].replace(" NAME ", " their-cluster ")
    run(["sh", "-c", command], os.environ)

    cluster = SandboxCluster(Sandbox.of_project(project))
    cluster.program(OWN_PROVIDER).up()
    assert cluster.get("configmap", "settings")
    assert main(["sandbox", "url"]) == 1
    assert "`stackctl sandbox start --applications`" in capsys.readouterr().err


def test_everything_listens_on_loopback_only(sandbox):
    addresses = {
        connection.laddr.ip
        for record in processes.recorded(sandbox.sandbox)
        for connection in record.process().net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert addresses == {"127.0.0.1"}


def test_env_replaces_ambient_settings(sandbox):
    ambient = dict.fromkeys(["KUBECONFIG", "KUBERNETES_MASTER", "PULUMI_ACCESS_TOKEN"], "ambient")
    ambient["AGENT_STACK_SANDBOX"] = str(sandbox.sandbox.root)
    script = f'eval "$({shlex.join(STACKCTL)} env)" && env && command -v pulumi kubectl'
    lines = run(["bash", "-c", script], os.environ | ambient, PROJECT).stdout.splitlines()
    assert not [line for line in lines if line.endswith("=ambient")]
    assert f"KUBECONFIG={sandbox.sandbox.kubeconfig}" in lines
    assert lines[-2:] == [str(sandbox.sandbox.bin / name) for name in ("pulumi", "kubectl")]


def test_without_a_sandbox_what_follows_env_does_not_run(project):
    script = f'eval "$({shlex.join(STACKCTL)} env)" && echo deployed'
    result = run(["sh", "-c", script], os.environ, check=False)
    assert result.stdout == ""
    assert "stackctl sandbox start" in result.stderr


def test_a_folder_with_other_files_is_neither_used_nor_emptied(project, monkeypatch, capsys):
    (project / "data").mkdir()
    monkeypatch.setenv("AGENT_STACK_SANDBOX", str(project))
    assert main(["sandbox", "start"]) == 2
    assert "holds other files" in capsys.readouterr().err
    assert main(["sandbox", "stop"]) == 0
    assert (project / "data").exists()


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--crds=.", "holds no CustomResourceDefinition"), ("--stack=c", "no Pulumi.c.yaml")],
)
def test_a_bad_option_is_refused_before_anything_starts(project, capsys, option, cause):
    assert main(["sandbox", "start", option]) == 2
    assert cause in capsys.readouterr().err
    assert not (project / ".sandbox").exists()
