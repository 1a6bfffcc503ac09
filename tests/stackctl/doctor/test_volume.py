"""A Pending claim whose events have expired."""

from unittest.mock import Mock

import pytest

from stackctl.doctor.checks.volume import _awaits_its_pod

HAS_NODE = {"volume.kubernetes.io/selected-node": "first"}


@pytest.mark.parametrize(
    ("mode", "annotations", "waits"),
    [
        ("WaitForFirstConsumer", {}, True),
        ("WaitForFirstConsumer", HAS_NODE, False),
        ("Immediate", {}, False),
    ],
)
def test_its_class_tells_whether_it_only_waits_for_a_pod(mode, annotations, waits):
    claim = {"metadata": {"annotations": annotations}, "spec": {"storageClassName": "local"}}
    snapshot = Mock(events=lambda *_: [], get=lambda *_: {"volumeBindingMode": mode})
    assert _awaits_its_pod(claim, snapshot) is waits
