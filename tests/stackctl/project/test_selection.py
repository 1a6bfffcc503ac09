"""The stack that a command means when it is given none."""

import hashlib
import json
import os
import shutil
import subprocess

import pytest

from stackctl.cli import main
from stackctl.errors import BadInput
from stackctl.live.fixes import Fixes
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from stackctl.toolchain.cache import ensure
from tests.support.sandbox import run
from tests.support.stacks import ROOT, write_stack
from tests.support.tools import CURRENT_PULUMI, OLDEST_PULUMI


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(ROOT / "__main__.py", folder)
    (folder / "Pulumi.yaml").write_text("name: agent-stack\nruntime: python\n")
    for name in ("one", "two"):
        settings = {"cluster": {"context": f"at-{name}"}, "paperclip": {"namespace": name}}
        write_stack(folder / f"Pulumi.{name}.yaml", settings)
    monkeypatch.setenv("PULUMI_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder)
    return folder


def select(project, content):
    digest = hashlib.sha1(bytes(project / "Pulumi.yaml")).hexdigest()
    file = project.parent / f"home/workspaces/agent-stack-{digest}-workspace.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize("workspace", ["{}", "{", "[]", '{"stack": 1, "stacks": 2}'])
def test_with_several_stacks_and_no_selection_the_error_lists_them(project, capsys, workspace):
    select(project, workspace)
    assert main(["check"]) == 2
    assert "no stack is selected, and there are several: one, two." in capsys.readouterr().err


def test_a_folder_with_no_stack_says_what_else_to_give(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 2
    assert "has no stack file: give --stack NAME, --config FILE," in capsys.readouterr().err


@pytest.mark.parametrize("command", ["check", "render"])
def test_the_only_stack_is_the_default_and_is_named(project, capsys, command):
    (project / "Pulumi.one.yaml").unlink()
    assert main([command, "--stack", "two"]) == 0
    named = capsys.readouterr()
    assert main([command]) == 0
    assert capsys.readouterr() == (named.out, "Using the stack two, which is the only one.\n")
    assert not named.err


def test_a_flag_comes_before_the_variable_and_that_before_the_selection(project, monkeypatch):
    select(project, {"stack": "one"})
    assert find_stack(None, None).name == "one"
    monkeypatch.setenv("PULUMI_STACK", "two")
    assert find_stack(None, None).name == "two"
    assert find_stack("one", None).name == "one"
    assert find_stack(None, project / "Pulumi.one.yaml").name == "one"


def test_a_selected_stack_with_no_file_is_not_replaced_by_the_only_other(project):
    select(project, {"stack": "one"})
    (project / "Pulumi.one.yaml").unlink()
    with pytest.raises(BadInput, match=r"no Pulumi\.one\.yaml"):
        find_stack(None, None)


def test_a_selected_organization_is_kept_for_pulumi_and_in_fixes(project, monkeypatch):
    monkeypatch.delenv("PULUMI_BACKEND_URL")
    select(project, {"stacks": {"https://api.pulumi.com": "acme/agent-stack/two"}})
    fixes = Fixes(render(find_stack(None, None)))
    assert fixes.deploy() == "pulumi up --stack acme/agent-stack/two"


def test_a_diff_needs_only_its_base_wherever_the_stack_files_are(project, capsys):
    (project / "Pulumi.yaml").write_text("name: agent-stack\nstackConfigDir: stacks\n")
    (project / "stacks").mkdir()
    file = (project / "Pulumi.two.yaml").rename(project / "stacks/Pulumi.two.yaml")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], check=True)
    file.write_text(file.read_text() + "    env: {COLOUR: red}\n")
    assert main(["diff", "--base", "HEAD", "--format", "json"]) == 0
    printed = capsys.readouterr()
    assert {it["action"] for it in json.loads(printed.out)["changes"]} == {"update"}
    assert "Using the stack two" in printed.err


@pytest.mark.parametrize(
    "command",
    ["up --yes", "restore --yes", "backup now", "adopt --apply", "resync x", "reconcile",
     "bootstrap-admin", "ci deploy"],
)  # fmt: skip
def test_a_command_that_changes_data_first_names_its_stack_and_cluster(project, capsys, command):
    select(project, {"stack": "two"})
    assert main(command.split())  # The tests' kubeconfig is empty.
    assert capsys.readouterr().err.splitlines()[:2] == [
        "Using the stack two, which Pulumi has selected.",
        "Stack: two. Kube context: at-two.",
    ]


@pytest.mark.engine
@pytest.mark.parametrize("tool", [OLDEST_PULUMI, CURRENT_PULUMI], ids=["oldest", "current"])
@pytest.mark.parametrize("backend_from", ["variable", "project", "login"])
def test_the_real_pulumi_selects_the_same_stack(project, monkeypatch, tool, backend_from):
    link = project.parent / "link"
    link.symlink_to(project)
    monkeypatch.setenv("PWD", str(link))
    monkeypatch.setenv("PULUMI_CONFIG_PASSPHRASE", "only-for-this-test")

    def pulumi(*arguments):
        return run([ensure(tool) / "pulumi", *arguments, "--non-interactive"], os.environ, link)

    def use_backend(name):
        (project.parent / name).mkdir(exist_ok=True)
        url = f"file://../{name}"
        monkeypatch.delenv("PULUMI_BACKEND_URL", raising=False)
        if backend_from == "variable":
            monkeypatch.setenv("PULUMI_BACKEND_URL", url)
        elif backend_from == "project":
            declared = f"name: agent-stack\nruntime: python\nbackend: {{url: '{url}'}}\n"
            (project / "Pulumi.yaml").write_text(declared)
        else:
            pulumi("login", url)

    for name in ("one", "two"):
        use_backend(name)
        pulumi("stack", "init", name)
        assert find_stack(None, None).full_name == name
    use_backend("one")
    # Only the current Pulumi remembers a selection for each backend.
    assert find_stack(None, None).name == ("one" if tool is CURRENT_PULUMI else "two")
