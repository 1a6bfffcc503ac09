import pytest

from tests.policies.images import FROM_SETTINGS, N8N, OTHER, SHELL, running, secured
from tests.policies.networking import RuleUnderTest, env
from tests.policies.wiring import config_map

rule = RuleUnderTest("uid-override-without-home")
STRANGER, NOBODY = secured(runAsUser=2000), secured(runAsUser=65534)
GIT = ["sh", "-c", "git config --global safe.directory '*' && git fetch"]
CASES = {
    "another uid": ("warning", running(SHELL, **STRANGER)),
    "another uid on the pod": ("warning", running(N8N, pod=NOBODY)),
    "the image's own uid": ("pass", running(SHELL, **secured(runAsUser=1000))),
    "root": ("pass", running(SHELL, **secured(runAsUser=0))),
    "HOME in env": ("pass", running(SHELL, env=env(HOME="/tmp"), **STRANGER)),
    "HOME by envFrom": (
        "pass",
        running(SHELL, envFrom=FROM_SETTINGS, **STRANGER),
        config_map(HOME="/tmp"),
    ),
    "envFrom without it": (
        "warning",
        running(SHELL, envFrom=FROM_SETTINGS, **STRANGER),
        config_map(A="b"),
    ),
    "envFrom not at hand": ("pass", running(SHELL, envFrom=FROM_SETTINGS, **STRANGER)),
    "an image that is not known": ("pass", running(OTHER, **STRANGER)),
    "an exporter as nobody": ("pass", running(OTHER, **NOBODY)),
    "git as nobody": ("warning", running(OTHER, command=GIT, **NOBODY)),
    "npm as nobody": ("warning", running(OTHER, command=["npm", "ci"], **NOBODY)),
    "HOME in the script": (
        "pass",
        running(OTHER, command=["sh", "-c", "HOME=/tmp npm ci"], **NOBODY),
    ),
    "an image that writes to no home": ("pass", running("grafana/grafana:12.1.0", **STRANGER)),
    "npm under a uid that may have one": (
        "pass",
        running(OTHER, command=["npm", "ci"], **STRANGER),
    ),
    "git on the repository alone": (
        "pass",
        running(OTHER, command=["git", "config", "a.b", "c"], **NOBODY),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level
