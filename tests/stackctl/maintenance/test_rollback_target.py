"""With no id, a rollback undoes the last upgrade or refuses. It never takes older data."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from stackctl.backups.points import RestorePoint, choose
from stackctl.live.image_history import has_failed_upgrade
from stackctl.maintenance.rollback_target import NoTarget, before_the_last_upgrade

A, B, C = (f"example.test/paperclip:{it}" for it in "123")
UPGRADE, RETRY = "before-upgrade", "before-retry"


def running(image, **metadata):
    containers = [{"name": "paperclip", "image": image}]
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "paperclip", "uid": "own", **metadata},
        "spec": {"selector": {}, "template": {"spec": {"containers": containers}}},
    }


def points_of(saved):
    """The points are saved on the first day of January, February and so on."""
    return [
        RestorePoint(str(month), datetime(2026, month, 1, tzinfo=UTC), "here", reason, 0)
        for month, (reason, _) in enumerate(saved, start=1)
    ]


def target(images, saved, rolled_back=""):
    """Returns the month of the chosen point. `images` are the Deployment's, the oldest first."""
    backups = SimpleNamespace(
        stack=SimpleNamespace(name="here"), verify=lambda it: {"image": saved[int(it.id) - 1][1]}
    )
    live = running(images[-1], annotations={"agent-stack/rolled-back": rolled_back})
    found = before_the_last_upgrade(backups, points_of(saved), live, images[-2::-1])
    return found and found[0].time.month


@pytest.mark.parametrize(
    ("images", "saved", "rolled_back", "month"),
    [
        pytest.param([A, B, C], [(UPGRADE, A), (UPGRADE, B), ("manual", C)], "", 2, id="the last"),
        pytest.param([A, B, B], [(UPGRADE, A)], "", 1, id="another edit since"),
        pytest.param([B], [(UPGRADE, A)], "", 1, id="no history"),
        pytest.param([A, B, C], [(UPGRADE, A), (RETRY, B)], "", 1, id="past a failed upgrade"),
        pytest.param([B, A], [(UPGRADE, A)], "2026-01-15", None, id="already undone"),
        pytest.param([A, B], [(UPGRADE, A), (UPGRADE, A)], "2026-01-15", 2, id="made again"),
    ],
)
def test_the_point_is_the_one_from_before_the_last_upgrade(images, saved, rolled_back, month):
    assert target(images, saved, rolled_back) == month


@pytest.mark.parametrize(
    ("images", "saved", "rolled_back", "cause"),
    [
        ([A, B], [("manual", A)], "", "no restore point from before an upgrade"),
        ([A, B], [(UPGRADE, A), (UPGRADE, B)], "", "a new image of PostgreSQL"),
        ([A, B, C], [(UPGRADE, A)], "", "from before its image became"),
        ([A, B], [(UPGRADE, A)], "2026-01-15", "from before its image became"),
    ],
)
def test_data_from_before_an_earlier_upgrade_is_not_chosen(images, saved, rolled_back, cause):
    with pytest.raises(NoTarget, match=cause):
        target(images, saved, rolled_back)


def test_a_restore_does_not_take_the_data_of_a_failed_upgrade_for_the_latest():
    assert choose(points_of([(UPGRADE, A), (RETRY, B)]), None, "here").reason == UPGRADE


@pytest.mark.parametrize(
    ("images", "reason", "has_failed"),
    [
        ([A, B], "ProgressDeadlineExceeded", True),
        ([A, B], "ReplicaSetUpdated", True),
        ([A, B], "NewReplicaSetAvailable", False),
        ([A, B, B], "ProgressDeadlineExceeded", False),
        ([A], "ProgressDeadlineExceeded", False),
    ],
)
def test_an_upgrade_has_failed_only_if_its_image_was_never_available(images, reason, has_failed):
    replica_sets = [
        running(
            image,
            annotations={"deployment.kubernetes.io/revision": str(revision)},
            ownerReferences=[{"uid": "own"}],
        )
        for revision, image in enumerate(images, start=1)
    ]
    status = {"conditions": [{"type": "Progressing", "reason": reason}]}
    cluster = SimpleNamespace(list=lambda *_: replica_sets)
    assert has_failed_upgrade(cluster, running(images[-1]) | {"status": status}) is has_failed
