import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pulumi
import pytest
import yaml

from stackctl.ci.formats import as_markdown
from stackctl.ci.reviews import read_reviews
from tests.support.manifests import CLAIM, HEALTHY, OUTAGE, stackctl, write
from tests.support.stacks import ROOT

pytestmark = pytest.mark.slow

PROGRAM = """\
import pulumi
from pulumi_kubernetes.apiextensions import CustomResource

for it in pulumi.Config().require_object("objects"):
    CustomResource(it["kind"], it["apiVersion"], it["kind"], it["spec"], it["metadata"])
"""
SHRUNK = CLAIM.replace("1Gi", "900Mi")


def git(*arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def commit(message="Edit", **stacks):
    for name, manifests in stacks.items():
        path = Path(f"Pulumi.{name}.yaml")
        if manifests is None:
            path.unlink()
        else:
            objects = list(yaml.safe_load_all(manifests))
            path.write_text(yaml.safe_dump({"config": {"shop:objects": objects}}))
    git("add", ".")
    git("commit", "--allow-empty", "-m", message)


def branch(**stacks):
    commit(**stacks)
    git("switch", "-c", "change")


@pytest.fixture(autouse=True)
def repository(no_real_github, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.chdir(tmp_path)
    git("init", "-b", "main")
    write(tmp_path, {"Pulumi.yaml": "name: shop\n", "__main__.py": PROGRAM, ".gitignore": "out\n"})


@pytest.fixture
def review(capsys):
    return lambda *more: stackctl(capsys, "ci", "review", "--base=main", "--out=out", *more)


def verdicts(text):
    return dict(re.findall(r"^Stack (.+?): ([^:]+):", text, re.MULTILINE))


@pytest.mark.parametrize("imported", ["components", "policies.config"])
def test_a_project_may_have_its_own_components_and_policies(review, imported):
    importlib.import_module(imported)  # Ours, as the program of an earlier project would.
    program = "from components import EDIT\nfrom policies.config import KEY\n" + PROGRAM.replace(
        'require_object("objects")', "require_object(KEY)[EDIT]"
    )
    own = {"components/__init__.py": "EDIT = slice(1)", "policies/config.py": "KEY = 'objects'"}
    write(Path(), {"__main__.py": program, **own})
    branch(live=CLAIM)
    write(Path(), {"components/__init__.py": "EDIT = slice(0)  # Drops the claim."})
    status, out, _ = review()
    assert (status, verdicts(out)) == (1, {"live": "Blocked, data-loss"})


def test_kept_added_and_removed_stacks_are_compared_with_the_merge_base(review, runner):
    branch(kept=CLAIM, removed=CLAIM)
    commit(added=CLAIM, removed=None)
    git("switch", "main")
    commit(kept=CLAIM.replace("1Gi", "2Gi"), later=CLAIM)
    git("switch", "change")
    status, out, _ = review()
    assert verdicts(out) == {"added": "OK", "kept": "OK", "removed": "Blocked, data-loss"}
    assert "Stack kept: OK: no changes." in out
    assert status == 1
    markdown = Path("out/review.md").read_text()
    assert markdown.startswith("## Blocked: 1 of 3 stacks.\n")
    assert runner.summary.read_text() == markdown
    assert as_markdown(read_reviews(Path("out/review.json")).stacks) == markdown


def test_a_loss_is_accepted_in_the_description_in_a_commit_or_by_a_flag(review, runner):
    branch(live=CLAIM, other=HEALTHY)
    commit(live=SHRUNK)
    status, out, _ = review()
    (line,) = re.findall("^Accept: .*", out, re.MULTILINE)
    assert status == 1
    runner.set_event({"pull_request": {"body": f"$(touch x) `id`\r\n{line}\r\nThanks"}})
    status, out, _ = review()
    assert (status, verdicts(out)) == (0, {"live": "Accepted, rejected", "other": "OK"})
    assert "Ignored" not in out
    runner.set_event({"pull_request": {"body": None}})
    assert review("--accept", line.split()[1]).status == 0
    commit(f"Shrink it\n\n{line}")
    assert review().status == 0


def test_an_older_error_blocks_and_all_findings_share_one_sarif_run(review):
    branch(new=HEALTHY, old=OUTAGE)
    commit(new=OUTAGE)
    status, out, _ = review()
    assert status == 1
    assert re.search(r"Stack old: Blocked by 1 older policy error\..* OK: no changes", out)
    assert "older" not in verdicts(out)["new"]
    (run,) = json.loads(Path("out/review.sarif").read_text())["runs"]
    errors = [it["locations"][0] for it in run["results"] if it["ruleId"] == "rwo-rolling-update"]
    files = [it["physicalLocation"]["artifactLocation"]["uri"] for it in errors]
    assert files == ["Pulumi.new.yaml", "Pulumi.old.yaml"]


def test_a_stack_that_fails_blocks_and_hides_no_other(review):
    branch(fine=CLAIM)
    write(Path(), {"Pulumi.unreadable.yaml": "config: ["})
    commit(crashing="{}")
    status, out, _ = review()
    assert verdicts(out) == {"crashing": "Blocked", "fine": "OK", "unreadable": "Blocked"}
    assert status == 1
    assert "KeyError" in out
    assert "Pulumi.unreadable.yaml:" in out


@pytest.mark.parametrize("repaired", [CLAIM, None], ids=["repaired", "removed"])
def test_a_base_that_cannot_be_rendered_is_not_compared_and_can_be_accepted(review, repaired):
    branch(live="{}")
    commit(live=repaired)
    status, out, _ = review()
    assert (status, "Stack live: Blocked: nothing could be compared." in out) == (1, True)
    assert "KeyError" in out
    commit("Repair it\n\n" + re.search("^Accept: .*", out, re.MULTILINE)[0])
    status, out, _ = review()
    assert (status, "Stack live: Accepted: nothing could be compared." in out) == (0, True)
    assert "nothing could be compared" in as_markdown(read_reviews(Path("out/review.json")).stacks)
    commit(live=SHRUNK)
    assert review().status == 1


def test_accepting_a_broken_base_lets_no_policy_error_through(review):
    branch(live="{}")
    commit(live=OUTAGE)
    status, out, _ = review("--accept", re.search("^Accept: (.*)", review().out, re.MULTILINE)[1])
    assert (status, "Blocked by 1 policy error. The change itself: Accepted" in out) == (1, True)


def test_a_value_that_only_a_deploy_can_give_is_unknown_as_it_is_to_check(review, capsys):
    branch(live=CLAIM)
    commit(live=CLAIM.replace("1Gi", pulumi.runtime.rpc.UNKNOWN))
    status, out, _ = stackctl(capsys, "diff", "--stack=live", "--base=main")
    assert (status, "storage: (not known yet)" in out) == (0, True), out
    assert review().status == 0


def test_the_log_takes_no_command_from_a_name(review, runner):
    commit(**{"a\n::error::x ##[error]y": CLAIM})
    first, *middle, last = review().out.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert middle
    assert not [line for line in middle if line.lstrip().startswith("::")]


def test_no_stack_or_no_shared_history_is_bad_input(review):
    commit()
    status, _, err = review()
    assert (status, "0 stack files" in err) == (2, True)
    git("checkout", "--orphan", "apart")
    commit(live=CLAIM)
    status, _, err = review()
    assert (status, "fetch the whole history" in err) == (2, True)


def test_the_two_lines_for_any_other_ci_review_the_real_project(tmp_path):
    (script,) = re.findall(r"```sh\n(make setup\n.*\n)```", (ROOT / "docs/ci.md").read_text())
    for pattern in ("Pulumi*.yaml", "__main__.py", "Makefile", "pyproject.toml", "requirements*"):
        for path in ROOT.glob(pattern):
            shutil.copy(path, tmp_path)
    commit()
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    frank = tmp_path / "Pulumi.frank.yaml"
    frank.write_text(frank.read_text().replace("{size: 10Gi}", "{size: 8Gi}", 1))
    write(tmp_path, {".venv/.installed": ""})  # So `make setup` has nothing to install.
    (tmp_path / ".venv/bin").mkdir()
    (tmp_path / ".venv/bin/stackctl").symlink_to(Path(sys.executable).with_name("stackctl"))
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    stacks = {it.name.split(".")[1]: "OK" for it in ROOT.glob("Pulumi.*.yaml")}
    assert verdicts(done.stdout) == stacks | {"frank": "Blocked, rejected"}, done.stderr
    assert done.returncode == 1
    assert "cannot shrink" in (tmp_path / "review/review.md").read_text()
