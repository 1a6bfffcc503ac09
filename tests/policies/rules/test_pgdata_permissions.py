import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.builders import claim
from tests.policies.images import (
    BITNAMI,
    FROM_SETTINGS,
    OTHER,
    POSTGRES,
    SCRATCH,
    before,
    levels_given,
    running,
    secured,
    storing,
)
from tests.policies.networking import RuleUnderTest, env

rule = RuleUnderTest("pgdata-permissions")
DATA = "/var/lib/postgresql/data"
USER = secured(runAsUser=999, fsGroup=999)
BELOW = env(PGDATA=f"{DATA}/pgdata")
SUB_PATH = {"subPath": "pg"}
CHOWN = before(
    "busybox:1.37", volumeMounts=[{"name": "data", "mountPath": DATA}], **secured(runAsUser=0)
)
BOUND = claim() | {"spec": claim()["spec"] | {"volumeName": "disk"}}
ON_MISMATCH = secured(runAsUser=999, fsGroup=999, fsGroupChangePolicy="OnRootMismatch")
CASES = {
    "not root, at the root of a new claim": ("error", storing(POSTGRES, DATA, pod=USER), claim()),
    "PGDATA set to the mount": (
        "error",
        storing(POSTGRES, "/pg", pod=USER, env=env(PGDATA="/pg/")),
        claim(),
    ),
    "a subPath belongs to root too": (
        "error",
        storing(POSTGRES, DATA, mount=SUB_PATH, pod=USER),
        claim(),
    ),
    "and so does an emptyDir": ("error", storing(POSTGRES, DATA, SCRATCH, pod=USER)),
    "Bitnami at the root": ("error", storing(BITNAMI, "/bitnami/postgresql/data"), claim()),
    "a claim that is not at hand": ("warning", storing(POSTGRES, DATA, pod=USER)),
    "a volume with a past": ("warning", storing(POSTGRES, DATA, pod=USER), BOUND),
    "lost+found": ("warning", storing(POSTGRES, DATA), claim()),
    "no lost+found in a subPath": ("pass", storing(POSTGRES, DATA, mount=SUB_PATH)),
    "nor in an emptyDir": ("pass", storing(POSTGRES, DATA, SCRATCH)),
    "perhaps an init container": (
        "pass",
        storing(POSTGRES, DATA, pod=USER | {"initContainers": UNKNOWN}),
        claim(),
    ),
    "a root init container": ("pass", storing(POSTGRES, DATA, pod=USER | CHOWN), claim()),
    "the stock image repairs a subfolder": (
        "pass",
        storing(POSTGRES, DATA, pod=USER, env=BELOW),
        claim(),
    ),
    "Bitnami with Always": (
        "pass",
        storing(
            BITNAMI, "/bitnami/postgresql", pod=secured(fsGroup=1001, fsGroupChangePolicy="Always")
        ),
    ),
    "version 18's own layout": (
        "pass",
        storing("postgres:18.1", "/var/lib/postgresql", pod=USER),
        claim(),
    ),
    "and that of the newest": (
        "pass",
        storing("postgres:latest", "/var/lib/postgresql", pod=USER),
        claim(),
    ),
    "PGDATA may come by envFrom": (
        "pass",
        storing(POSTGRES, DATA, pod=USER, envFrom=FROM_SETTINGS),
        claim(),
    ),
    "a client": ("pass", storing(POSTGRES, DATA, pod=USER, command=["pg_dump"]), claim()),
    "the repair bypassed": (
        "warning",
        storing(POSTGRES, DATA, pod=USER, env=BELOW, command=["postgres"]),
    ),
    "and not needed": (
        "pass",
        storing(POSTGRES, DATA, pod=ON_MISMATCH, env=BELOW, command=["postgres"]),
    ),
    "and done by hand": (
        "pass",
        storing(
            POSTGRES,
            DATA,
            pod=USER,
            env=BELOW,
            command=["sh", "-c", "chmod 700 $PGDATA; exec postgres"],
        ),
    ),
    "no volume at all": ("pass", running(POSTGRES, pod=USER)),
    "a hostPath may have the right owner": (
        "pass",
        storing(POSTGRES, DATA, {"hostPath": {"path": "/pg"}}, pod=USER),
    ),
    "a wrapper keeps the repair": (
        "pass",
        storing(POSTGRES, DATA, pod=USER, env=BELOW, command=["docker-entrypoint.sh", "postgres"]),
    ),
    "no fsGroup to loosen it": (
        "pass",
        storing(POSTGRES, DATA, env=BELOW, command=["postgres"], **secured(runAsUser=999)),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_a_user_records_an_image_that_keeps_the_mode():
    facts = {"postgres": "keepsMode", "statePaths": ["/pg/data"]}
    assert levels_given(facts, rule.rule, storing(OTHER, "/pg", pod=USER)) == ["warning"]
