"""Which stacks are deployed, and how. `preview` and `up` are stood in for, behind their parsers."""

import json
from functools import partial

import pytest

from stackctl.ci import deploys
from stackctl.commands import preview, up
from stackctl.errors import BadInput
from tests.support.manifests import stackctl, write

LOSS = "PersistentVolumeClaim/shop/data@0123456789"
OTHER = "Namespace/shop@abcdef0123"


@pytest.fixture
def stacks(github, runner, tmp_path, monkeypatch, capsys):
    environments = {
        "Ready": ["required_reviewers"],
        "ready-preview": ["branch_policy"],
        "unguarded": ["branch_policy"],
        "unguarded-preview": [],
        "waiting": ["required_reviewers"],
        "waiting-preview": ["required_reviewers"],
        "half": ["required_reviewers"],
        "$(id)": ["required_reviewers"],
        "$(id)-preview": [],
    }
    for name, rules in ({f"other{at}": [] for at in range(100)} | environments).items():
        github.add_environment(name, *rules)
    names = ("ready", "unguarded", "waiting", "half", "$(id)", "dev")
    write(tmp_path, {f"Pulumi.{name}.yaml": "" for name in names})
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: stackctl(capsys, "ci", "stacks", *arguments)


@pytest.mark.parametrize(
    ("purpose", "ready", "warned"),
    [
        ("deploy", ["ready"], ["$(id)", "half", "unguarded", "waiting"]),
        ("drift", ["ready", "unguarded"], ["$(id)", "half", "waiting"]),
    ],
)
def test_no_deploy_lacks_approval_and_no_drift_check_awaits_it(
    stacks, runner, purpose, ready, warned
):
    status, _, err = stacks("--for", purpose, "--stack=")
    assert (status, runner.output.read_text()) == (0, f"stacks={json.dumps(ready)}\n")
    assert [it.split()[1] for it in err.splitlines() if it.startswith("::warning::")] == warned


def test_a_stack_that_is_asked_for_must_be_ready(stacks):
    assert stacks("--for=drift", "--stack=ready").out == '["ready"]\n'
    assert stacks("--for=deploy", "--stack=typo").status == 2
    status, _, err = stacks("--for=deploy", "--stack=unguarded")
    assert (status, "required reviewers" in err) == (1, True)


def test_no_environment_at_all_is_no_failure(stacks, github, runner):
    github.environments.clear()
    assert stacks("--for=drift").status == 0
    assert runner.output.read_text() == "stacks=[]\n"


@pytest.fixture
def engine(runner, monkeypatch, capsys):
    def run(action, *statuses):
        calls = []

        def record(command, args):
            args.command = command
            calls.append(args)
            print(f"### Report {len(calls)}")
            return statuses[len(calls) - 1]

        monkeypatch.setattr(preview, "run", partial(record, "preview"))
        monkeypatch.setattr(up, "run", partial(record, "up"))
        status = stackctl(capsys, "ci", action, "--stack", "live").status
        assert {(it.stack, it.format) for it in calls} == {("live", "markdown")}
        assert runner.summary.read_text().endswith(f"### Report {len(statuses)}\n")
        return status, calls

    return run


@pytest.mark.parametrize(
    ("statuses", "pending"), [([0], "false"), ([1, 0], "true"), ([1, 1], "true"), ([2], "false")]
)
def test_a_preview_says_whether_there_is_anything_to_approve(engine, runner, statuses, pending):
    status, calls = engine("preview", *statuses)
    assert (status, runner.output.read_text()) == (statuses[-1], f"pending={pending}\n")
    assert [it.expect_no_changes for it in calls] == [True, False][: len(calls)]


@pytest.mark.parametrize(
    "event",
    [
        {"inputs": {"accept": f"Accept: {LOSS} {OTHER}"}},
        {"commits": [{"message": f"Drop it\n\nAccept: {it}"} for it in (LOSS, OTHER)]},
    ],
)
def test_the_preview_and_the_deploy_accept_the_same_losses(engine, runner, event):
    runner.set_event(event)
    previewed, (deployed,) = engine("preview", 1, 0)[1][-1], engine("deploy", 0)[1]
    assert previewed.accept == deployed.accept == [OTHER, LOSS]
    assert (deployed.command, deployed.yes) == ("up", True)


def test_a_preview_that_blocks_says_how_to_deploy(runner):
    assert deploys.preview(lambda *_: print(f"Accept: {LOSS}") or 1, "live") == 1
    assert "by hand with those tokens" in runner.summary.read_text()


def test_only_tokens_pass_from_the_form(runner, monkeypatch, capsys):
    monkeypatch.setattr(up, "run", None)
    runner.set_event({"inputs": {"accept": "--config=other.yaml"}})
    status, _, err = stackctl(capsys, "ci", "deploy", "--stack", "live")
    assert (status, "expected a token" in err) == (2, True)


def test_a_command_that_stops_early_still_gets_its_summary(runner, monkeypatch, capsys):
    def stop(_):
        raise BadInput("no such stack")

    monkeypatch.setattr(up, "run", stop)
    status, _, err = stackctl(capsys, "ci", "deploy", "--stack", "live")
    assert (status, "stackctl up: no such stack" in err) == (2, True)
    assert "There is no report" in runner.summary.read_text()


def test_drift_fails_with_its_report(engine, runner):
    status, (call,) = engine("drift", 1)
    assert (status, call.command, call.expect_no_changes) == (1, "preview", True)
    assert runner.summary.read_text().startswith("## Drift of `live` failed\n")
