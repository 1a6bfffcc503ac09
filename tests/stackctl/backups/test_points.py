import json

import pytest

from stackctl.backups.points import choose, parse_points
from stackctl.cli import main
from stackctl.errors import BadInput, Failure


def snapshot(name, time, stack="mine", reason="scheduled"):
    return {
        "id": name,
        "time": f"2026-01-01T{time}",
        "hostname": stack,
        "tags": ["agent-stack", reason],
    }


LISTED = [
    snapshot("aa1", "03:00:00Z"),
    snapshot("aa2", "04:00:00+02:00"),
    snapshot("bb", "05:00:00Z", reason="before-restore"),
    snapshot("cc", "06:00:00Z", stack="other"),
]
POINTS = parse_points(f"Load(<key>) returned error, retrying\n{json.dumps(LISTED)}\n")


def test_the_latest_is_the_stacks_own_and_never_what_a_restore_replaced():
    assert choose(POINTS, None, "mine").id == "aa1"
    assert choose(POINTS, None, "other").id == "cc"
    assert choose(POINTS, "b", "mine").id == "bb"


@pytest.mark.parametrize(
    ("wanted", "cause"), [("aa", "2 restore points"), ("zz", "no restore point")]
)
def test_an_id_must_name_one_point(wanted, cause):
    with pytest.raises(BadInput, match=cause):
        choose(POINTS, wanted, "mine")


def test_a_new_stack_is_told_whose_points_there_are():
    with pytest.raises(Failure, match="--from takes another stack's: mine, other"):
        choose(POINTS, None, "new")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["backup", "now", "--stack", "frank"], "add a backup section"),
        (["restore", "--stack", "production"], "--app: paperclip, ruflo"),
        (["backup", "list", "--stack", "production", "--app", "other"], "--app: paperclip, ruflo"),
        (["restore", "--stack", "production", "--app", "ruflo"], "add --yes"),
    ],
)
def test_what_is_unclear_is_refused_before_any_request(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("stackctl.live.stack.Cluster", lambda context: None)
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
