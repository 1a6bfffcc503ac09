"""`stackctl init` on the real engine and cluster. tests/test_packaging.py adds the install."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
import yaml

from stackctl.cli import main
from stackctl.init.files import TEMPLATES
from stackctl.init.keys import KEYS
from stackctl.project.layout import INSTALLED
from stackctl.toolchain.cache import ensure
from tests.support.sandbox import PROJECT, run
from tests.support.terminal import converse
from tests.support.tools import CURRENT_PULUMI, OLDEST_PULUMI

INIT = ["init", "desk", "--context", "sandbox", "--host", "desk.example.com"]
COMMAND = [sys.executable, "-m", "stackctl", *INIT]
STACK_FILE = Path("desk/Pulumi.desk.yaml")
PASSPHRASE = "PULUMI_CONFIG_PASSPHRASE"


def installed(folder):
    """Makes a project folder whose packages count as installed, which saves a minute."""
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/python").symlink_to(sys.executable)
    for name in ("requirements.txt", INSTALLED):
        (folder / name).write_text("./vendor/agent_stack-0-py3-none-any.whl\n")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def user(sandbox, tmp_path, monkeypatch, request):
    """A shell with plain Pulumi, a backend in a folder, and the sandbox as its cluster."""
    programs = ensure(getattr(request, "param", CURRENT_PULUMI))
    (tmp_path / "state").mkdir()
    installed(tmp_path / "desk")
    monkeypatch.setenv("PATH", f"{programs}:{os.defpath}")
    monkeypatch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
    monkeypatch.setenv("PULUMI_BACKEND_URL", (tmp_path / "state").as_uri())
    monkeypatch.setenv(PASSPHRASE, "correct horse")


def pulumi(*arguments, **options):
    return run(["pulumi", *arguments], None, "desk", **options).stdout


def ciphertexts():
    return re.findall(r"secure: (\S+)", STACK_FILE.read_text())


def decrypted_keys():
    settings = json.loads(pulumi("config", "get", "paperclip"))
    holders = [settings["authSecret"], settings["masterKey"], *settings["database"].values()]
    holders += [json.loads(pulumi("config", "get", "backup"))["password"]]
    return [it["value"] for it in holders]


def contents(folder="desk"):
    return {it: it.read_bytes() for it in Path(folder).rglob("*") if it.is_file()}


@pytest.mark.parametrize("user", [CURRENT_PULUMI, OLDEST_PULUMI], indirect=True, ids=["new", "old"])
def test_the_stack_is_selected_and_has_its_keys_and_its_comments(user, capfd):
    assert main(INIT) == 0
    said = "".join(capfd.readouterr())
    assert "Storage class:      longhorn, the cluster's default\n" in said
    assert "Pod network:        10.244.0.0/16, from the nodes' ranges\n" in said
    assert "External Secrets:   found" in said
    assert "Keep that file and its passphrase safe" in said
    assert "Backups are kept on a claim, and do not survive the loss of the cluster." in said
    assert pulumi("stack", "--show-name") == "desk\n"
    assert run(["git", "branch", "--show-current"], None, "desk").stdout == "main\n"

    keys = decrypted_keys()
    assert len({it for it in keys if re.fullmatch("[0-9a-f]{64}", it)}) == len(KEYS)
    assert not [it for it in keys if it in said + repr(contents("."))]

    path = "paperclip.secrets.agents.values.ANTHROPIC_API_KEY"
    pulumi("config", "set", "--secret", "--path", path, input="made-up")
    text = STACK_FILE.read_text()
    assert re.search(r"# Strangers cannot .*\n +signUp: closed\n", text)
    assert re.search(r"# Encrypts the secrets .*\n +masterKey:", text)
    assert re.search(r"# The database takes .*\n.*rotate-password.*\n +database:\n", text)
    assert re.search(r"# They do not survive the loss of the cluster.*\n +volume:\n", text)


def test_a_second_run_changes_nothing_and_needs_no_cluster(user, monkeypatch, capsys):
    Path("desk/.gitignore").write_text("mine\n")
    assert main(INIT) == 0
    assert "kept, and differ from a new project's: .gitignore\n" in capsys.readouterr().out
    assert Path("desk/.gitignore").read_text() == "mine\n"
    before = contents()
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.delenv(PASSPHRASE)
    assert main(INIT) == 0
    assert main([*INIT, "--context", "work"]) == 2
    assert main([*INIT, "--host", "other.example.com"]) == 2
    assert capsys.readouterr().err.count("a new name with --stack") == 2
    assert contents() == before


def test_a_run_that_is_killed_after_each_step_goes_on_and_keeps_every_key(user, tmp_path):
    killer = tmp_path / "bin" / "pulumi"
    killer.parent.mkdir()
    killer.write_text(
        f'#!/bin/sh\n{shutil.which("pulumi")} "$@" || exit\n'
        'case "$1 $2" in "stack init" | "config set") kill -9 $PPID ;; esac\n'
    )
    killer.chmod(0o755)
    env = os.environ | {"PATH": f"{killer.parent}:{os.defpath}"}
    keys = []
    for done in range(len(KEYS) + 1):
        assert run(COMMAND, env, check=False).returncode == -signal.SIGKILL
        assert (ciphertexts()[: len(keys)], len(ciphertexts())) == (keys, done)
        keys = ciphertexts()
    run(COMMAND, env)
    assert ciphertexts() == keys
    assert [len(it) for it in decrypted_keys()] == [64] * len(KEYS)


@pytest.mark.parametrize("user", [CURRENT_PULUMI, OLDEST_PULUMI], indirect=True, ids=["new", "old"])
def test_a_project_that_meets_an_empty_backend_keeps_its_keys(user, tmp_path):
    assert main(INIT) == 0
    keys = decrypted_keys()
    shutil.rmtree(tmp_path / "state/.pulumi")
    assert main(INIT) == 0
    assert decrypted_keys() == keys


def test_a_stack_of_another_folder_is_not_taken_over(user, tmp_path, capsys):
    assert main(INIT) == 0
    installed(tmp_path / "other/desk")
    again = ["init", "other/desk", *INIT[2:]]
    assert main(again) == 2
    assert "choose another name with --stack" in capsys.readouterr().err
    assert not list(Path("other/desk").glob("Pulumi.*.yaml"))
    assert main([*again, "--stack", "second"]) == 0


def test_a_terminal_is_asked_for_the_host_and_a_new_passphrase(user, monkeypatch, capsys):
    env = {name: value for name, value in os.environ.items() if name != PASSPHRASE}
    unattended = run(COMMAND, env, check=False)
    assert (unattended.returncode, STACK_FILE.exists()) == (2, False)
    assert f"set {PASSPHRASE} or" in unattended.stderr

    new, again = "New passphrase for the stack desk: ", "The same again: "
    dialogue = [("Which host name", "desk.example.com"), (new, "")]
    dialogue += [(new, "correct horse"), (again, "correct hose")]
    dialogue += [(new, "correct horse"), (again, "correct horse")]
    done = converse(COMMAND[:-2], env, None, dialogue)
    assert done.returncode == 0, done.stdout
    assert "correct ho" not in done.stdout
    assert "host: desk.example.com" in STACK_FILE.read_text()
    assert len(decrypted_keys()) == len(KEYS)


def test_a_user_who_may_read_nothing_still_gets_a_project(user, sandbox, monkeypatch, capsys):
    namespace = sandbox.namespace()
    sandbox.kubectl("create", "serviceaccount", "nobody", "-n", namespace)
    config = yaml.safe_load(sandbox.sandbox.kubeconfig.read_text())
    token = sandbox.kubectl("create", "token", "nobody", "-n", namespace).stdout
    config["users"][0]["user"] = {"token": token}
    Path("kubeconfig").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("KUBECONFIG", "kubeconfig")
    assert main(INIT) == 0
    assert capsys.readouterr().out.count("you may not list") == 3
    assert "storageClass" not in STACK_FILE.read_text()


def test_an_unknown_context_leaves_nothing_behind(user, capsys):
    assert main(["init", "new", "--context", "elsewhere"]) == 1
    assert "elsewhere, is not in" in capsys.readouterr().err
    assert not Path("new").exists()


def test_with_no_pulumi_it_says_where_to_get_one(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(INIT) == 2
    assert "https://www.pulumi.com/docs/install/" in capsys.readouterr().err
    assert not Path("desk").exists()


@pytest.mark.parametrize("credentials", [None, '{"accounts": {}}'], ids=["new", "logged out"])
def test_with_no_login_it_says_how_and_never_runs_pulumi(
    credentials, tmp_path, monkeypatch, capsys
):
    Path("pulumi").write_text("#!/bin/sh\n: > was-run\n")
    Path("pulumi").chmod(0o755)
    if credentials:
        Path("credentials.json").write_text(credentials)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path))
    monkeypatch.delenv("PULUMI_BACKEND_URL")
    assert main(INIT) == 2
    assert "pulumi login --local" in capsys.readouterr().err
    assert not (Path("was-run").exists() or Path("desk").exists())


@pytest.mark.parametrize(
    ("file", "arguments", "message"),
    [
        ("desk", [], "desk is not a folder"),
        ("desk/Pulumi.yaml", [], "holds another program"),
        ("desk/__main__.py", [], "holds another program"),
        ("other", ["--stack", "../up"], "--stack: expected"),
        ("other", ["--context", "a\nb"], "--context: expected"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(file, arguments, message, capsys):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("name: mine\n")
    assert main([*INIT, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(contents(".")) == [Path(file)]


@pytest.mark.parametrize("name", ["review.yml", "comment.yml"])
def test_a_new_project_gets_the_workflows_that_are_tested_here(name):
    """They are copies, since GitHub follows no link and the package has no .github."""
    assert (TEMPLATES / name).read_text() == (PROJECT / ".github/workflows" / name).read_text()


def test_the_users_own_renovate_configuration_is_not_shadowed(user, capsys):
    Path("desk/.renovaterc").write_text("{}")
    assert main(INIT) == 0
    assert "Renovate is configured here already" in capsys.readouterr().out
    assert not Path("desk/renovate.json").exists()


def test_inside_another_repository_it_says_that_renovate_reads_only_the_top(user, capsys):
    run(["git", "init"], None)
    assert main(INIT) == 0
    assert "renovate.json are read only at a repository's top" in capsys.readouterr().out
    assert Path("desk/renovate.json").read_text() == (PROJECT / "renovate.json").read_text()


def test_a_second_stack_on_the_cluster_is_refused_before_it_can_block_the_first(user, capsys):
    assert main(INIT) == 0
    before = contents()
    assert main([*INIT, "--stack", "two"]) == 2
    assert "already runs Paperclip in paperclip-system" in capsys.readouterr().err
    assert contents() == before
