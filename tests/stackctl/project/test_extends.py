"""Stacks that extend a shared file, as the commands and the real engine see them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from stackctl.live.fixes import Fixes
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack, stacks_in
from stackctl.sandbox import project_files
from stackctl.toolchain.cache import ensure
from tests.support.manifests import stackctl, write
from tests.support.sandbox import run
from tests.support.stacks import ROOT
from tests.support.tools import CURRENT_PULUMI, OLDEST_PULUMI

PROJECT = "name: agent-stack\nruntime: {name: python, options: {virtualenv: .venv}}\n"
SHARED = """\
config:
  agent-stack:cluster: {context: home}
  agent-stack:paperclip:
    volume: {size: 7Gi}
    env: {COLOUR: red, ANSWER: no}
"""
DEV = """\
config:
  agent-stack:extends: shared.yaml
  agent-stack:paperclip:
    namespace: dev
    env: {COLOUR: blue}
"""
FLAT = {
    "cluster": {"context": "home"},
    "paperclip": {
        "volume": {"size": "7Gi"},
        "env": {"COLOUR": "blue", "ANSWER": "no"},
        "namespace": "dev",
    },
}


def git(*arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def commit():
    git("add", ".")
    git("commit", "-m", "Edit")


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    write(folder, {"Pulumi.yaml": PROJECT, "shared.yaml": SHARED, "Pulumi.dev.yaml": DEV})
    shutil.copy(ROOT / "__main__.py", folder)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-b", "main")
    return folder


def errors(capsys, *arguments):
    done = stackctl(capsys, "render", *(arguments or ("--stack", "dev")))
    assert done.status == 2
    return [line.strip() for line in done.err.splitlines()[1:]]


def test_a_stack_renders_as_if_it_were_written_in_one_file(project):
    write(project.parent, {"Pulumi.dev.yaml": yaml.safe_dump({"config": FLAT})})
    flat = find_stack(None, project.parent / "Pulumi.dev.yaml")
    assert render(find_stack("dev", None)).objects == render(flat).objects
    assert find_stack("dev", None).settings == FLAT
    assert project_files.all_contexts(project) == ["home"]


@pytest.mark.parametrize(
    "saved",
    [
        SHARED.replace("\n", "\r\n"),
        "\ufeff" + SHARED,
        "# Shared.\n---\n" + SHARED.rstrip(),
        SHARED.replace("agent-stack:", ""),
        SHARED.replace("{size: 7Gi}", "{<<: {size: 1Gi}, size:\t7Gi}"),
    ],
)
def test_a_shared_file_as_people_save_it_reads_like_a_clean_one(project, saved):
    (project / "shared.yaml").write_bytes(saved.encode())
    assert find_stack("dev", None).settings == FLAT


def test_each_path_is_relative_to_the_file_that_names_it(project, capsys):
    files = {
        "Pulumi.yaml": PROJECT + "stackConfigDir: stacks\n",
        "stacks/Pulumi.dev.yaml": DEV.replace("shared.yaml", "../sites/home.yaml"),
        "sites/home.yaml": "config: {extends: shared.yaml, cluster: {context: near}}",
        "sites/shared.yaml": SHARED.replace("7Gi", "9Gi"),
        "drafts/a/try.yaml": DEV.replace("shared.yaml", "../../sites/home.yaml"),
    }
    write(project, files)
    for stack in (["--stack", "dev"], ["--config", "drafts/a/try.yaml"]):
        assert "storage: 9Gi" in stackctl(capsys, "render", *stack).out
    assert render(find_stack("dev", None)).context == "near"
    draft = Fixes(render(find_stack(None, Path("drafts/a/try.yaml"))))
    assert draft.deploy().startswith(f"AGENT_STACK_FILE={project}/drafts/a/try.yaml pulumi up")


def test_the_projects_config_may_extend_and_comes_before_the_shared_file(project, capsys):
    values = "config: {extends: shared.yaml, paperclip.volume.size: 8Gi, paperclip.namespace: x}\n"
    files = {
        "Pulumi.yaml": f"{PROJECT}stackConfigDir: stacks\n{values}",
        "stacks/Pulumi.dev.yaml": "config: {paperclip: {namespace: dev}}",
    }
    write(project, files)
    done = stackctl(capsys, "render", "--stack", "dev")
    assert done.err == ""
    assert all(it in done.out for it in ("storage: 8Gi", "namespace: dev", "COLOUR: red"))


def test_each_error_names_the_file_and_line_of_its_setting(project, capsys):
    shared = SHARED.replace("7Gi", "7GB").replace("ANSWER: no", "UMASK: 0022, DAY: 2026-01-01")
    dev = DEV.replace("namespace: dev", "namespace: Dev") + "  cluster: {context: null}\n"
    write(project, {"shared.yaml": shared + "  agent-stack:rufloo: {}\n", "Pulumi.dev.yaml": dev})
    assert [line.split()[:2] for line in errors(capsys)] == [
        ["Pulumi.dev.yaml:4:", "paperclip.namespace:"],
        ["Pulumi.dev.yaml:6:", "cluster.context:"],
        ["shared.yaml:4:", "paperclip.volume.size:"],
        ["shared.yaml:5:", "paperclip.env.DAY:"],
        ["shared.yaml:5:", "paperclip.env.UMASK:"],
        ["shared.yaml:6:", "rufloo:"],
    ]


def test_a_finding_points_at_the_shared_file_in_every_format(project, capsys):
    patch = "  patches:\n    Deployment/paperclip: {spec: {strategy: {type: RollingUpdate}}}\n"
    write(project, {"shared.yaml": SHARED + patch})

    def check(form):
        return stackctl(capsys, "check", "--format", form).out

    assert "shared.yaml:7: error: rwo-rolling-update" in check("text")
    assert "::error file=shared.yaml,line=7," in check("github")
    places = [it["locations"][0] for it in json.loads(check("sarif"))["runs"][0]["results"]]
    place = {"artifactLocation": {"uri": "shared.yaml"}, "region": {"startLine": 7}}
    assert place in [it["physicalLocation"] for it in places]


BOMB = "config:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("shared", "message"),
    [
        (SHARED + "  agent-stak:ruflo: {}\n", "shared.yaml:6: agent-stak:ruflo: would be ignored"),
        (SHARED + "  aws:region: x\n", "shared.yaml:6: aws:region: would be ignored"),
        (SHARED + "agent-stack:ruflo: {}\n", "shared.yaml:6: this key would be ignored"),
        (SHARED + "  cluster: {}\n", "shared.yaml:6: cluster: is written twice"),
        (SHARED + "    volume: {}\n", "shared.yaml:6: this key is written twice"),
        (SHARED + "  backup:\n", "shared.yaml:6: backup: has nothing after it"),
        (SHARED + "\tx: 1\n", "shared.yaml:6: not valid YAML"),
        (SHARED.replace("  ", "\t"), "indent with spaces"),
        (SHARED + "---\nconfig: {}\n", "shared.yaml:7: a second document would be ignored"),
        ("cluster: {context: a}\n", "shared.yaml:1: is not in stack-file format"),
        (SHARED + "  extends: shared.yaml\n", "shared.yaml:6: shared.yaml is in this chain"),
        (SHARED + "  extends: Pulumi.dev.yaml\n", "so the files form a cycle"),
        (SHARED + "  extends: gone.yaml\n", "shared.yaml:6: there is no file gone.yaml"),
        (SHARED + "  extends: [a.yaml]\n", "shared.yaml:6: expected the path of one file"),
        (
            SHARED + "    authSecret: {value: {secure: v1:abc}}\n",
            "`pulumi config set --secret --path paperclip.authSecret.value` in each stack",
        ),
        (BOMB, "expands past the limit"),
        ("config: &a {a: *a}", "nested deeper"),
        ("config: &a {<<: *a}", "nested deeper"),
        ("config: " + "[" * 5000, "nest"),
        ("#" * 2**21, "at most 1 MiB"),
    ],
    ids=lambda it: it[-30:],
)
def test_a_bad_shared_file_gives_its_line_and_cause(project, capsys, shared, message):
    write(project, {"shared.yaml": shared})
    (error,) = errors(capsys)
    assert error.startswith("Pulumi.dev.yaml:2: extends: shared.yaml:")
    assert message in error


def test_a_chain_has_a_limit(project, capsys):
    chain = {f"{n}.yaml": f"config: {{extends: {n + 1}.yaml}}" for n in range(8)}
    write(project, chain | {"8.yaml": SHARED, "Pulumi.dev.yaml": DEV.replace("shared", "1")})
    assert find_stack("dev", None).settings == FLAT
    write(project, {"Pulumi.dev.yaml": DEV.replace("shared", "0")})
    assert "at most 8 files" in errors(capsys)[0]


def test_a_key_with_nothing_after_it_removes_nothing(project, capsys):
    write(project, {"Pulumi.dev.yaml": DEV + "    volume:\n      # size: 9Gi\n"})
    assert errors(capsys)[0].startswith("Pulumi.dev.yaml:6: paperclip.volume: has nothing after")


@pytest.mark.parametrize(
    "named", ["../other.yaml", "link.yaml", "{outside}", "alias.yaml", "keys.yaml", "twice.yaml"]
)
def test_no_other_file_of_the_machine_is_printed(project, capsys, named):
    outside = project.parent / "other.yaml"
    outside.write_text("config: {PRIVATE: 1}")
    (project / "link.yaml").symlink_to(outside)
    files = {
        "alias.yaml": "a: *PRIVATE",
        "keys.yaml": "PRIVATE: PRIVATE",
        "twice.yaml": "PRIVATE: 1\nPRIVATE: 2",
        "Pulumi.dev.yaml": DEV.replace("shared.yaml", named.format(outside=outside)),
    }
    write(project, files)
    (error,) = errors(capsys)
    assert error.startswith("Pulumi.dev.yaml:2: extends: ")
    assert "PRIVATE" not in error


def test_two_stacks_clash_over_what_both_inherit(project, capsys):
    shared = SHARED + "    route: {host: desk.example.com}\n"
    write(project, {"shared.yaml": shared, "Pulumi.qa.yaml": DEV.replace(": dev", ": qa")})
    assert errors(capsys) == [
        "shared.yaml:6: paperclip.route.host: Pulumi.dev.yaml and Pulumi.qa.yaml both route the"
        " host desk.example.com; give one another host"
    ]


@pytest.mark.parametrize(
    ("name", "content", "is_a_stack"),
    [
        ("base", SHARED, False),
        ("sizes", "config: {paperclip: {}}", False),
        ("live", SHARED, True),
        ("base", "encryptionsalt: v1:abc\n" + SHARED, True),
    ],
)
def test_a_file_named_like_a_stack_is_told_from_one(project, capsys, name, content, is_a_stack):
    dev = f"config: {{extends: Pulumi.{name}.yaml, cluster: {{context: home}}}}"
    write(project, {f"Pulumi.{name}.yaml": content, "Pulumi.dev.yaml": dev})
    assert (name in [it.name for it in stacks_in(project)]) == is_a_stack
    done = stackctl(capsys, "render", "--stack", "dev")
    assert ("both run paperclip" in done.err) == is_a_stack
    assert is_a_stack or (done.status, done.err) == (0, "")


def test_an_edit_to_the_shared_file_is_reviewed_for_each_stack(project, capsys):
    (project / "shared.yaml").unlink()
    dev = DEV.replace("shared.yaml", "Pulumi.base.yaml")
    stacks = {"Pulumi.dev.yaml": dev, "Pulumi.qa.yaml": dev.replace(": dev", ": qa")}
    write(project, stacks | {"Pulumi.base.yaml": SHARED})
    commit()
    write(project, {"Pulumi.base.yaml": SHARED.replace("7Gi", "6Gi")})
    done = stackctl(capsys, "diff", "--stack", "qa", "--base", "HEAD")
    assert (done.status, "7Gi" in done.out, "6Gi" in done.out) == (1, True, True)
    assert stackctl(capsys, "ci", "review", "--base", "main", "--out", "out").status == 1
    reviews = json.loads((project / "out/review.json").read_text())["stacks"]
    assert [(it["name"], len(it["report"]["blockers"])) for it in reviews] == [
        ("dev", 1),
        ("qa", 1),
    ]


def test_the_old_side_never_reads_todays_shared_file(project, capsys):
    (project / "today.yaml").symlink_to(project / "shared.yaml")
    write(project, {"Pulumi.dev.yaml": DEV.replace("shared", "today")})
    commit()
    done = stackctl(capsys, "diff", "--base", "HEAD")
    assert (done.status, "outside the git repository" in done.err) == (2, True)


def test_moving_settings_into_a_shared_file_changes_nothing(project, capsys):
    write(project, {"Pulumi.dev.yaml": yaml.safe_dump({"config": FLAT}, sort_keys=False)})
    git("add", "Pulumi.dev.yaml", "Pulumi.yaml", "__main__.py")
    git("commit", "-m", "Start")
    write(project, {"Pulumi.dev.yaml": DEV})
    done = stackctl(capsys, "diff", "--base", "HEAD", "--format", "json")
    assert (done.status, json.loads(done.out)["changes"]) == (0, [])


SHOW_SETTINGS = """\
import pathlib
from agent_stack.components import read_settings

settings = read_settings()
secret = settings.paperclip.auth_secret.value
pathlib.Path("seen").write_text(settings.model_dump_json(by_alias=True, exclude_unset=True))
pathlib.Path("secret").write_text(secret.text if secret else "")
"""


@pytest.mark.engine
@pytest.mark.parametrize("tool", [OLDEST_PULUMI, CURRENT_PULUMI], ids=["oldest", "current"])
def test_the_engine_runs_the_program_with_the_merged_settings(project, tool):
    env = os.environ | {
        "PATH": f"{ensure(tool)}{os.pathsep}{os.environ['PATH']}",
        "PULUMI_BACKEND_URL": project.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "only-for-this-test",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }

    def pulumi(*arguments, **options):
        return run(["pulumi", *arguments, "--non-interactive"], env, project, **options)

    def seen():
        return json.loads((project / "seen").read_text())

    (project / ".venv").symlink_to(sys.prefix)
    shared = SHARED + "    authSecret: {store: KEY}\n    graceSeconds: 0x10\n  monitoring: {}\n"
    dev = DEV + "    volume: null\n  monitoring: null\n"
    write(project, {"__main__.py": SHOW_SETTINGS, "shared.yaml": shared, "Pulumi.dev.yaml": dev})
    pulumi("stack", "init", "dev")
    pulumi("config", "set", "--secret", "--path", "paperclip.authSecret.value", input="s" * 40)
    pulumi("up", "--yes", "--skip-preview")
    assert (project / "secret").read_text() == "s" * 40
    assert seen() == {
        "cluster": {"context": "home"},
        "paperclip": {
            "namespace": "dev",
            "env": {"COLOUR": "blue", "ANSWER": "no"},
            "authSecret": {"value": "[secret]"},
            "graceSeconds": 16,
        },
    }

    write(project, {"shared.yaml": shared.replace("ANSWER: no", "UMASK: 0022")})
    assert "shared.yaml:5: paperclip.env.UMASK" in pulumi("preview", check=False).output

    draft = (project / "Pulumi.dev.yaml").read_text().replace("shared.yaml", "near.yaml")
    write(project, {"drafts/try.yaml": draft, "drafts/near.yaml": shared.replace("home", "near")})
    elsewhere = ("preview", "--config-file", "drafts/try.yaml")
    assert "also set AGENT_STACK_FILE" in pulumi(*elsewhere, check=False).output
    env |= find_stack(None, Path("drafts/try.yaml")).engine_variables
    pulumi(*elsewhere)
    assert seen()["cluster"] == {"context": "near"}


def test_stackctl_up_deploys_a_stack_file_from_elsewhere_with_its_shared_file(sandbox):
    program, namespace = sandbox.project("dev"), sandbox.namespace()
    own = {
        "extends": "shared.yaml",
        "paperclip": {"namespace": namespace, "createNamespace": False},
    }
    files = {
        "sites/shared.yaml": SHARED.replace("home", "kind-dev"),
        "sites/Pulumi.dev.yaml": yaml.safe_dump({"config": own}),
    }
    write(program.folder, files)
    program.pulumi("stack", "select", "dev")
    command = [sys.executable, "-m", "stackctl", "up", "--yes", "--config", "sites/Pulumi.dev.yaml"]
    done = run(command, program.env, program.folder)
    assert done.stderr.startswith("Stack: dev. Kube context: kind-dev.\n")
    claims = sandbox.list("pvc", namespace)
    assert "7Gi" in [it["spec"]["resources"]["requests"]["storage"] for it in claims]
