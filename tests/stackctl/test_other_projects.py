"""Every command works in someone else's project, or says what it needs."""

import argparse
import io
import json
import os
import shlex
import shutil
import sys

import pytest

from stackctl import cli
from tests.support.manifests import stackctl, write
from tests.support.other_projects import HEADER, PYTHON, commit, project
from tests.support.sandbox import run as run_process
from tests.support.stacks import ROOT

# With no credentials, no request is sent to it.
STORE = "states --endpoint http://127.0.0.1:1"
RENDERING = {
    "check": "--stack test",
    "render": "--stack test",
    "diff": "--stack test --base HEAD",
}
LIVE = {
    "preview": "--stack test",
    "up": "--stack test --yes",
    "adopt": "--stack test",
    "bootstrap-admin": "--stack test",
    "doctor": "--stack test",
    "resync": "--stack test settings",
    "reconcile": "--stack test",
    "backup now": "--stack test",
    "backup list": "--stack test",
    "backup verify": "--stack test",
    "restore": "--stack test --yes",
    "backup repair": "--stack test --yes",
    "rollback": "--stack test --yes",
    "database rotate-password": "--stack test --yes",
    "database upgrade": "--stack test --yes",
    "ci preview": "--stack test",
    "ci deploy": "--stack test",
    "ci drift": "--stack test",
}
OTHERS = {
    "explain": "",
    "schema": "",
    "pack": "pack",
    "init": "new --context elsewhere",
    "sandbox start": "--stack absent",
    "sandbox stop": "",
    "sandbox env": "",
    "sandbox url": "",
    "backend init": STORE,
    "backend versions": f"{STORE} --stack test",
    "backend restore": f"{STORE} --stack test --version 1",
    "backend reclaim": "--stack test",
    "ci review": "--base HEAD",
    "ci comment": "review.json",
    "ci stacks": "--for deploy",
}
ARGUMENTS = RENDERING | LIVE | OTHERS

BESIDE_OTHER_PROVIDERS = """
from agent_stack.components import Paperclip, PaperclipSettings

opts = on(context="elsewhere")
bucket = Bucket("files", region="north")
network = pulumi.StackReference("organization/network/test")
account = pulumi.runtime.invoke_output("cloud:index:getAccount", {})
Paperclip("paperclip", PaperclipSettings(), opts=opts)
unnamed = ConfigMap("unnamed", data={"a": "b"}, opts=opts)
Service("web", metadata={"name": bucket.id}, spec={"ports": [{"port": 80}]}, opts=opts)
Secret("token", string_data={"token": pulumi.Config().require_secret("token")}, opts=opts)
config_map("outputs", opts, id=bucket.id, vpc=network.get_output("vpc"), account=account["id"])
k8s.helm.v4.Chart("cache", chart="./cache", opts=opts)
"""
NO_CLUSTER = "elsewhere, is not in"
# Each project, with what the commands that need a cluster say there.
RENDERABLE = {
    "plain": (project(), NO_CLUSTER),
    "beside other providers": (
        project(BESIDE_OTHER_PROVIDERS, "config:\n  shop:token: {secure: v1:abc}\n"),
        NO_CLUSTER,
    ),
    "own components and policies": (
        project(
            "import components.shop, policies\nconfig_map(components.shop.NAME, o=policies.OWNER)",
            **{"components/shop.py": "NAME = 'shop'", "policies/__init__.py": "OWNER = 'us'"},
        ),
        NO_CLUSTER,
    ),
    "keys that agent-stack has too": (
        project(
            stack=project()["Pulumi.test.yaml"] + "  patches: 1\n  ipPool: {heldByOthers: 1}\n"
        ),
        NO_CLUSTER,
    ),
    "main is a folder": (
        project("1 / 0", declared=f"{PYTHON}main: src/", **{"src/__main__.py": HEADER}),
        NO_CLUSTER,
    ),
    "main is a file": (
        project("1 / 0", declared=f"{PYTHON}main: src/a.py", **{"src/a.py": HEADER}),
        NO_CLUSTER,
    ),
    "exits with 0": (project("raise SystemExit"), NO_CLUSTER),
    "no config": (project(stack="encryptionsalt: v1:abc\n"), "never uses the current one"),
    "unknown context": (project("config_map('a', on(context=Bucket('b').id))"), "not known before"),
    "kubeconfig": (project("config_map('a', on(kubeconfig='{}'))"), "kubeconfig of its own"),
    "two clusters": (
        project("config_map('a'), config_map('b', on(context='second'))"),
        "several kube contexts (elsewhere, second)",
    ),
}
# Each project, with what every command that needs its program says there.
UNRENDERABLE = {
    "nodejs": (project(declared="name: shop\nruntime: {name: nodejs}"), "the runtime is nodejs"),
    "no program": (project(declared=f"{PYTHON}main: absent"), "absent/__main__.py to run"),
    "no stack file": (project(stack=None), "no Pulumi.test.yaml"),
    "raises": (project("{}['key']"), "__main__.py:14"),
    "raises later": (project("config_map('a').metadata.apply(lambda _: 1 / 0)"), "ZeroDivision"),
    "raises several lines": (project("raise ValueError('one\\n  two')"), "ValueError: one two"),
    "exits": (project("raise SystemExit(3)"), "exits with 3"),
    "is not Python": (project("def"), "SyntaxError"),
    "imports what is not installed": (project("import pulumi_absent"), "install its packages"),
    "requires a key": (project("pulumi.Config().require('size')"), "pulumi config set shop:size"),
    "needs an invoke's result": (
        project("pulumi.runtime.invoke('cloud:index:getAccount', {}).value['id']"),
        "cloud:index:getAccount returned nothing",
    ),
}


@pytest.fixture
def run(monkeypatch, capfd):
    """Runs a command of the table. A traceback would be an exception here."""
    for name in [it for it in os.environ if it.startswith(("GITHUB_", "GIT_"))]:
        monkeypatch.delenv(name)

    def run(command, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        result = stackctl(capfd, *command.split(), *shlex.split(ARGUMENTS[command]))
        assert "Traceback" not in result.err, f"{command}: {result.err}"
        assert result.status == 0 or result.out or result.err, command
        return result

    return run


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda files: commit(tmp_path, files)


def actions_of(parser):
    found = (it.choices for it in parser._actions if isinstance(it, argparse._SubParsersAction))
    return next(found, {})


def test_the_table_has_every_command_and_action():
    commands = {name: actions_of(cli.build_parser(name))[name] for name in cli.COMMANDS}
    assert ARGUMENTS.keys() == {
        f"{name} {action}".strip()
        for name, parser in commands.items()
        for action in actions_of(parser) or [""]
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", RENDERABLE)
def test_offline_commands_work_and_the_others_say_what_they_need(enter, run, name):
    files, need = RENDERABLE[name]
    enter(files)
    for command in (*RENDERING, "ci review"):
        result = run(command)
        assert result.status == 0, (command, result)
    for command in LIVE:
        status, out, err = run(command)
        assert status and need in out + err, (command, out, err)
    for command in OTHERS:
        run(command)


@pytest.mark.slow
@pytest.mark.parametrize("name", UNRENDERABLE)
def test_a_program_that_cannot_be_run_is_explained(enter, run, name):
    files, cause = UNRENDERABLE[name]
    enter(files)
    for command in RENDERING | LIVE:
        status, out, err = run(command)
        assert status and cause in out + err, (command, out, err)
    for command in OTHERS:
        run(command)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "copied"),
    [
        # The user's own folder, with no __init__.py.
        ("components.names", []),
        # A checkout of this repository, installed as editable.
        ("agent_stack.components.names", ["agent_stack", "components", "policies"]),
    ],
)
def test_diff_renders_the_base_with_the_base_commits_modules(tmp_path, module, copied):
    for folder in copied:
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    files = project(f"from {module} import NAME\nconfig_map(NAME)")
    commit(tmp_path, files | {"components/names.py": "NAME = 'before'"})
    write(tmp_path, {"components/names.py": "NAME = 'afterwards'"})
    command = [sys.executable, "-m", "stackctl", "diff", "-s=test", "--base=HEAD", "--format=json"]
    report = json.loads(run_process(command, None, tmp_path, check=False).stdout)
    changes = {(it["name"], it["action"]) for it in report["changes"]}
    assert changes == {("before", "delete"), ("afterwards", "create")}


DEPLOYABLE = """
import pulumi
import pulumi_kubernetes as k8s
from pulumi_kubernetes.core.v1 import ConfigMap, Namespace, PersistentVolumeClaim, Service

space = Namespace("shop", metadata={"name": "other-project"}).metadata.name
opts = pulumi.ResourceOptions(provider=k8s.Provider("cluster", context="sandbox"))
unnamed = ConfigMap("unnamed", metadata={"namespace": space}, data={"a": "b"}, opts=opts)
Service("web", metadata={"namespace": space, "name": "web"}, spec={"ports": [{"port": 80}]})
ConfigMap(
    "outputs",
    metadata={"namespace": space, "name": "outputs"},
    data={
        "name": unnamed.metadata.name,
        "hidden": pulumi.Output.secret("-".join(["made", "up", "value"])),
    },
)
ConfigMap("elsewhere", metadata={"name": "other-project"})
member = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other-member"}}
k8s.yaml.v2.ConfigGroup("group", objs=[member], opts=opts)
"""


def test_a_project_deploys_and_every_command_then_works_or_says_what_it_needs(
    sandbox, monkeypatch, run
):
    program = sandbox.program(DEPLOYABLE)
    program.edit(lambda config: config.update({"kubernetes:context": "sandbox"}))
    program.enter(monkeypatch)
    commit(program.folder, {})
    deployed = run("up")
    assert deployed.status == 0, deployed.out + deployed.err
    assert sandbox.get("configmap", "outputs", "other-project")["data"]["name"][:8] == "unnamed-"

    # The other commands of `ci` and `up` would only deploy the same again.
    results = {it: run(it) for it in LIVE.keys() - {"up", "ci preview", "ci deploy", "ci drift"}}
    assert results["preview"].out.startswith("OK: no changes")
    assert results["doctor"].out.endswith("Failed: 0. Warnings: 1.\n")  # It skips the group.
    assert "only a deploy can complete" in results["adopt"].err
    state = program.pulumi("stack", "export").stdout
    assert "needs one Kubernetes provider" in run("backend reclaim", stdin=state).err
    assert "made-up-value" not in str([deployed, results])
