import pytest

from tests.policies.builders import RECREATE, rolling, workload
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("recreate-with-rollingupdate")


@pytest.mark.parametrize(
    ("block", "expected"), [({"maxSurge": 0}, "error"), ({}, "error"), (None, "pass")]
)
def test_any_block_beside_recreate_is_refused(block, expected):
    assert rule(workload(strategy=RECREATE | {"rollingUpdate": block})) == expected


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        (workload(strategy=rolling("25%", "25%")), "warning"),
        (workload(strategy={"type": "RollingUpdate"}), "warning"),
        (workload(strategy=RECREATE), "pass"),
        (workload(), "pass"),
        (workload(name="other", strategy=rolling(1)), "pass"),
    ],
)
def test_a_block_on_the_live_object_is_a_warning(live, expected):
    assert rule(workload(strategy=RECREATE), existing=[live]) == expected


def test_an_overlay_is_not_the_live_object():
    assert rule(workload(strategy=RECREATE), workload(strategy=rolling(1))) == "pass"
