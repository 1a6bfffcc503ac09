"""Checks run in threads, and share one snapshot."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from stackctl.doctor.snapshot import Snapshot
from stackctl.errors import Unreachable
from stackctl.live.cluster import POD, Refused
from stackctl.project.rendering import Rendering


def snapshot_of(cluster):
    return Snapshot(Rendering(Mock(), [], {}), cluster, None)


def test_threads_that_ask_at_the_same_moment_share_one_request():
    cluster = Mock()
    cluster.list.side_effect = lambda *_: time.sleep(0.05) or ["a pod"]
    snapshot = snapshot_of(cluster)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(snapshot.all, [POD] * 4, ["here"] * 4)) == [["a pod"]] * 4
    cluster.list.assert_called_once()


def test_a_silent_kubelet_is_a_refusal_but_a_silent_api_server_ends_the_diagnosis():
    cluster = Mock()
    cluster.list.side_effect = cluster.log.side_effect = Unreachable("no answer")
    with pytest.raises(Refused):
        snapshot_of(cluster).log(POD.named("pod", "here"), "app")
    with pytest.raises(Unreachable):
        snapshot_of(cluster).all(POD, "here")
