import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import (
    BITNAMI,
    CLAIMED,
    FROM_SETTINGS,
    GRAFANA,
    OTHER,
    PAPERCLIP,
    POSTGRES,
    RUFLO,
    SCRATCH,
    SONARR,
    before,
    levels_given,
    running,
    storing,
)
from tests.policies.networking import RuleUnderTest, container, env
from tests.policies.wiring import config_map

rule = RuleUnderTest("state-path-not-persisted")
DATA = "/var/lib/postgresql/data"
MOVED = env(PAPERCLIP_HOME="/srv/hush")
MOUNTS = [{"name": "data", "mountPath": "/app/db"}]
VOLUMES = {"volumes": [{"name": "data", **CLAIMED}]}
TEMPLATES = {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
CROWDSEC = "crowdsecurity/crowdsec:v1.7.0"
CASES = {
    "no volume": ("error", running(RUFLO)),
    "DATABASE_URL proves nothing": ("error", running(RUFLO, env=env(DATABASE_URL="postgres://db"))),
    "an emptyDir": ("error", storing(RUFLO, "/app/db", SCRATCH)),
    "a volume with no source": ("error", storing(RUFLO, "/app/db", {})),
    "an ephemeral claim": ("error", storing(RUFLO, "/app/db", {"ephemeral": {}})),
    "read-only": ("error", storing(RUFLO, "/app/db", mount={"readOnly": True})),
    "a neighbour by prefix": ("error", storing(RUFLO, "/app/d")),
    "another container's mount": (
        "error",
        running(RUFLO, container(volumeMounts=MOUNTS), pod=VOLUMES),
    ),
    "an emptyDir over the claim": (
        "error",
        running(
            RUFLO,
            volumeMounts=[
                {"name": "data", "mountPath": "/app"},
                {"name": "tmp", "mountPath": "/app/db"},
            ],
            pod={"volumes": [*VOLUMES["volumes"], {"name": "tmp", **SCRATCH}]},
        ),
    ),
    "at the path": ("pass", storing(RUFLO, "/app/db/")),
    "above it": ("pass", storing(RUFLO, "/app")),
    "below it": ("warning", storing(PAPERCLIP, "/paperclip/instances")),
    "a claim template": (
        "pass",
        running(RUFLO, kind="StatefulSet", spec=TEMPLATES, volumeMounts=MOUNTS),
    ),
    "a hostPath": ("pass", storing(RUFLO, "/app/db", {"hostPath": {"path": "/srv"}})),
    "a Job": ("pass", running(RUFLO, kind="Job")),
    "an init container": ("pass", running(OTHER, pod=before(PAPERCLIP))),
    "a native sidecar": ("error", running(OTHER, pod=before(RUFLO, restartPolicy="Always"))),
    "a client": ("pass", running(POSTGRES, args=["psql", "-U", "postgres"])),
    "a chore under the entrypoint": (
        "pass",
        running(PAPERCLIP, command=["docker-entrypoint.sh", "sleep", "1d"]),
    ),
    "the server from a shell": (
        "error",
        running(PAPERCLIP, command=["sh", "-c", "exec node server/dist/index.js"]),
    ),
    "moved onto the volume": ("pass", storing(PAPERCLIP, "/srv", env=MOVED)),
    "moved off it": ("error", storing(PAPERCLIP, "/paperclip", env=MOVED)),
    "moved by envFrom": (
        "pass",
        storing(PAPERCLIP, "/srv", envFrom=FROM_SETTINGS),
        config_map(PAPERCLIP_HOME="/srv"),
    ),
    "perhaps moved": ("warning", storing(PAPERCLIP, "/srv", envFrom=FROM_SETTINGS)),
    "moved or not, with no volume": ("error", running(PAPERCLIP, envFrom=FROM_SETTINGS)),
    "moved to somewhere unknown": (
        "pass",
        storing(PAPERCLIP, "/srv", env=env(PAPERCLIP_HOME=UNKNOWN)),
    ),
    "moved by a flag": ("pass", storing("mysql:8.4", "/data", args=["--datadir=/data/mysql"])),
    "a throwaway database": ("warning", running("mariadb:11.8")),
    "PostgreSQL 17": ("pass", storing("postgres:17-alpine", DATA)),
    "PostgreSQL 17 under its own VOLUME": ("warning", storing(POSTGRES, "/var/lib/postgresql")),
    "PostgreSQL 18": ("pass", storing("postgres:18.1", "/var/lib/postgresql")),
    "PostgreSQL 18 at the old path": ("error", storing("postgres:18-alpine", DATA)),
    "PostgreSQL 18 told to stay there": (
        "pass",
        storing("postgres:18", DATA, env=env(PGDATA=f"{DATA}/pg")),
    ),
    "Bitnami's volume folder": (
        "pass",
        storing(BITNAMI, "/pg/data", env=env(POSTGRESQL_VOLUME_DIR="/pg")),
    ),
    "Redis as a cache": ("pass", running("redis:7.4")),
    "Redis with a misplaced claim": ("warning", storing("redis:7.4", "/var/lib/redis")),
    "Grafana": ("warning", running(GRAFANA)),
    "Grafana on a database": ("pass", running(GRAFANA, env=env(GF_DATABASE_HOST="db"))),
    "linuxserver.io": ("warning", running(SONARR)),
    "Home Assistant": ("warning", running("ghcr.io/home-assistant/home-assistant:2026.1")),
    "one of ComfyUI's two": ("warning", storing("ghcr.io/derio-net/comfyui:1", "/app/output")),
    "CrowdSec's config": ("warning", storing(CROWDSEC, "/var/lib/crowdsec/data")),
    "CrowdSec's agent": ("pass", running(CROWDSEC, env=env(DISABLE_LOCAL_API="true"))),
    "volumes not known yet": ("pass", running(RUFLO, volumeMounts=UNKNOWN)),
    "a flag that names a longer path": (
        "warning",
        storing("mysql:8.4", "/data", args=["--tmpdir=/database"]),
    ),
    "moved to somewhere unknown, with no volume": (
        "error",
        running(PAPERCLIP, env=env(PAPERCLIP_HOME=UNKNOWN)),
    ),
    "PostgreSQL 18 moved off its volume": (
        "warning",
        storing("postgres:18", DATA, env=env(PGDATA="/pg")),
    ),
    "PostgreSQL 17 moved out of its own VOLUME": (
        "pass",
        storing(POSTGRES, "/pg", env=env(PGDATA="/pg/data")),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level


def test_a_variables_value_is_not_quoted():
    (finding,) = rule.findings(running(PAPERCLIP, env=MOVED))
    assert "PAPERCLIP_HOME" in finding.message
    assert "hush" not in finding.message + finding.fix


def test_crossguard_stops_it_at_once_unless_a_variable_may_yet_arrive():
    assert rule.blocks_on_arrival(running(RUFLO))
    moved = storing(PAPERCLIP, "/srv", envFrom=FROM_SETTINGS), config_map(PAPERCLIP_HOME="/srv")
    assert not rule.blocks_on_arrival(*moved)


def test_a_user_records_state_paths():
    facts = {"statePaths": ["/state"], "persistence": "required"}
    assert levels_given(facts, rule.rule, running(OTHER)) == ["error"]


def test_redis_saves_to_its_working_directory():
    assert rule(storing("redis:7.4", "/srv/cache", workingDir="/srv/cache")) == "pass"
    assert rule(storing("redis:7.4", "/srv/cache", workingDir="/srv")) == "warning"
    assert rule(storing(RUFLO, "/srv/cache", workingDir="/srv/cache")) == "error"
