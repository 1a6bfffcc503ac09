import pytest

from tests.policies.images import OTHER, PAPERCLIP, SHELL, running
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("slow-start-no-startup-probe")
TCP = {"tcpSocket": {"port": 1}}
CASES = {
    "a slow starter": ("warning", running(PAPERCLIP, livenessProbe=TCP)),
    "a shell that installs at boot": ("warning", running(SHELL, livenessProbe=TCP)),
    "with a startup probe": ("pass", running(PAPERCLIP, livenessProbe=TCP, startupProbe=TCP)),
    "readiness kills nothing": ("pass", running(PAPERCLIP, readinessProbe=TCP)),
    "any other image": ("pass", running(OTHER, livenessProbe=TCP | {"initialDelaySeconds": 119})),
    "a long delay": ("warning", running(OTHER, livenessProbe=TCP | {"initialDelaySeconds": 120})),
    "a chore on a slow image": (
        "pass",
        running(PAPERCLIP, args=["sleep", "1d"], livenessProbe=TCP),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level
