import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from stackctl.ci.environments import PREVIEW_SUFFIX
from stackctl.cli import build_parser
from stackctl.init.files import fixed_files, write_missing
from stackctl.toolchain.cache import ensure
from stackctl.toolchain.tools import PULUMI_VERSION
from tests.support.pages import commands_in
from tests.support.stacks import ROOT
from tests.support.tools import ACTIONLINT

TEXTS = {path.stem: path.read_text() for path in (ROOT / ".github/workflows").glob("*.yml")}
# As text, since `on` would be read as true.
WORKFLOWS = {name: yaml.load(text, yaml.BaseLoader) for name, text in TEXTS.items()}
JOBS = {f"{name}.{key}": job for name, it in WORKFLOWS.items() for key, job in it["jobs"].items()}
SCRIPTS = [
    (name.partition(".")[0], step)
    for name, job in JOBS.items()
    for step in job.get("steps", ())
    if "run" in step
]


def actionlint(folder):
    programs = ensure(ACTIONLINT)
    command = [programs / "actionlint", "-shellcheck", programs / "shellcheck"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def copy(tmp_path):
    (tmp_path / ".git").mkdir()
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    return tmp_path


@pytest.mark.slow
def test_actionlint_passes(copy):
    done = actionlint(copy)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_actionlint_can_fail(copy):
    faults = {
        "comment": ('"$RUNNER_TEMP/review/review.json"', "$UNQUOTED", "SC2086"),
        "review": ("$GITHUB_BASE_REF", "${{ github.head_ref }}", "potentially untrusted"),
        "drift": ("purpose:", "aim:", 'input "aim" is not defined'),
    }
    for name, (right, wrong, _) in faults.items():
        (copy / f".github/workflows/{name}.yml").write_text(TEXTS[name].replace(right, wrong))
    done = actionlint(copy)
    assert done.returncode == 1
    assert [message for *_, message in faults.values() if message not in done.stdout] == []


def command_lines():
    """With each caller's inputs put in."""
    for workflow, step in SCRIPTS:
        callers = [it for it in JOBS.values() if it.get("uses", "").endswith(f"/{workflow}.yml")]
        for line in re.findall(r"^(?:exec )?stackctl (.*?)(?: 2>&1)?$", step["run"], re.MULTILINE):
            for inputs in [it["with"] for it in callers] or [{}]:
                yield [inputs.get(word.lower()[1:], word) for word in shlex.split(line)]


def test_every_stackctl_line_parses():
    documented = [words[1:] for words in commands_in("ci.md", r"(?:\.venv/bin/)?stackctl")]
    lines = list(command_lines())
    assert sum(step["run"].count("stackctl ") for _, step in SCRIPTS) == 4
    assert {it[1] for it in lines} == {"review", "comment", "stacks", "preview", "deploy", "drift"}
    for words in [*lines, *documented]:
        parsed = vars(build_parser(words[0]).parse_args(words))
        # argparse would take an old flag for a new one that starts with it.
        flags = {word[2:].partition("=")[0] for word in words if word.startswith("--")}
        assert flags - {"for"} <= parsed.keys()


def test_no_script_has_an_expression_in_it():
    assert [step["run"] for _, step in SCRIPTS if "${{" in step["run"]] == []


def writes(job):
    return {scope for scope, access in job["permissions"].items() if access == "write"}


def test_a_pull_requests_code_gets_no_secret_and_cannot_write():
    assert not [it for it in WORKFLOWS.values() if "pull_request_target" in it["on"]]
    names = [name for name, it in WORKFLOWS.items() if "pull_request" in it["on"]]
    assert sorted(names) == ["review", "test"]
    for name in names:
        assert "secrets" not in TEXTS[name]
        for job in WORKFLOWS[name]["jobs"].values():
            if writes(job):
                actions = [step.get("uses", "a script").partition("@")[0] for step in job["steps"]]
                assert actions == ["actions/download-artifact", "github/codeql-action/upload-sarif"]


def test_the_comment_runs_only_the_default_branch():
    job = JOBS["comment.comment"]
    checkout, _, download, _ = job["steps"]
    assert writes(job) == {"pull-requests"}
    assert checkout["with"] == {"persist-credentials": "false"}
    assert download["with"]["path"].startswith("${{ runner.temp }}/")
    assert WORKFLOWS["comment"]["on"]["workflow_run"]["workflows"] == [WORKFLOWS["review"]["name"]]


def test_a_deploy_follows_its_preview_and_nothing_cancels_it():
    job = JOBS["deploy.deploy"]
    lock = {"group": "deploy-${{ matrix.stack }}", "cancel-in-progress": "false"}
    assert (job["concurrency"], job["strategy"]["fail-fast"]) == (lock, "false")
    assert JOBS["deploy-stack.deploy"]["needs"] == "preview"


def test_jobs_use_the_environments_that_were_checked():
    for name in ("deploy-stack.deploy", "deploy-stack.preview", "drift.drift"):
        inputs = JOBS[name]["with"]
        suffix = "" if inputs["action"] == "deploy" else PREVIEW_SUFFIX
        assert inputs["environment"] == inputs["stack"] + suffix


def test_a_deploy_uses_the_pulumi_that_is_tested():
    assert f"pulumi-version: {PULUMI_VERSION}\n" in TEXTS["live"]


def test_the_cache_key_covers_every_file_that_defines_a_tool():
    """A cache is saved only under a new key, so a tool that it misses is rebuilt on every run."""
    patterns = re.findall(r"'([^']+)'", re.search(r"hashFiles\((.*)\)", TEXTS["test"])[1])
    hashed = {path for pattern in patterns for path in ROOT.glob(pattern)}
    sources = [*ROOT.glob("stackctl/**/*.py"), *ROOT.glob("tests/support/**/*.py")]
    recipes = {path for path in sources if "= Tool(" in path.read_text()}
    assert recipes
    assert recipes - hashed == set()


def test_the_kubeconfig_goes_to_a_private_file_and_no_further(tmp_path):
    kubeconfig, text = tmp_path / "kubeconfig", "token: '$(id)'\nuser: \"`id`\""
    script = JOBS["live.run"]["steps"][-1]["run"]
    (tmp_path / "stackctl").write_text("#!/bin/sh\nenv\n")
    (tmp_path / "stackctl").chmod(0o755)

    def run(secret):
        env = {"PATH": f"{tmp_path}:{os.defpath}", "PULUMI_BACKEND_URL": "file://"}
        env |= {"KUBECONFIG": kubeconfig, "KUBECONFIG_TEXT": secret}
        return subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)

    assert "set the secret KUBECONFIG" in run("").stderr
    done = run(text)
    assert (done.returncode, "token" in done.stdout + done.stderr) == (0, False)
    assert (kubeconfig.read_text(), kubeconfig.stat().st_mode & 0o777) == (f"{text}\n", 0o600)


@pytest.mark.slow
def test_actionlint_passes_in_a_project_that_init_made(tmp_path):
    (tmp_path / ".git").mkdir()
    write_missing(tmp_path, fixed_files())
    done = actionlint(tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
