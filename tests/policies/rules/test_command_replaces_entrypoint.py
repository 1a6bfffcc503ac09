import pytest

from agent_stack.policies import UNKNOWN
from tests.policies.images import (
    OTHER,
    PAPERCLIP,
    POSTGRES,
    SHELL,
    SONARR,
    before,
    running,
    secured,
)
from tests.policies.networking import RuleUnderTest

rule = RuleUnderTest("command-replaces-entrypoint")
SERVER = ["node", "server/dist/index.js"]
TUNNEL = "cloudflare/cloudflared:2026.1.0"


def script(text):
    return ["bash", "-ec", text]


CASES = {
    "a flag on any image": ("error", running(OTHER, command=["--port=1"])),
    "in a Job too": ("error", running(POSTGRES, command=["-c", "a=b"], kind="Job")),
    "a subcommand": ("error", running(TUNNEL, command=["tunnel", "run"])),
    "the binary itself": ("pass", running(TUNNEL, command=["cloudflared", "tunnel", "run"])),
    "PostgreSQL as root": ("error", running(POSTGRES, command=["postgres", "-c", "a=b"])),
    "PostgreSQL as its user": (
        "warning",
        running(POSTGRES, command=["postgres"], **secured(runAsUser=999)),
    ),
    "from a shell": ("warning", running(POSTGRES, command=script("exec gosu postgres postgres"))),
    "MySQL": ("warning", running("mysql:8.4", command=["mysqld"])),
    "args": ("pass", running(POSTGRES, args=["postgres", "-c", "a=b"])),
    "a client Job": ("pass", running(POSTGRES, command=["psql", "-U", "postgres"], kind="Job")),
    "a client that stays": (
        "pass",
        running(POSTGRES, command=script("while pg_dump -U postgres; do sleep 1d; done")),
    ),
    "a wrapper": (
        "pass",
        running(POSTGRES, command=script("cp a b\nexec docker-entrypoint.sh postgres")),
    ),
    "by its full path": (
        "pass",
        running(POSTGRES, command=["/usr/local/bin/docker-entrypoint.sh"], args=["postgres"]),
    ),
    "Redis needs none": ("pass", running("redis:7.4", command=["redis-server"])),
    "tini dropped": ("warning", running(PAPERCLIP, command=SERVER)),
    "tini dropped, the script kept": (
        "warning",
        running(PAPERCLIP, command=["docker-entrypoint.sh", *SERVER]),
    ),
    "tini kept": (
        "pass",
        running(PAPERCLIP, command=["tini", "--", "docker-entrypoint.sh", *SERVER]),
    ),
    "an init container": (
        "pass",
        running(OTHER, pod=before(PAPERCLIP, command=["node", "-e", "1"])),
    ),
    "s6 dropped": ("warning", running(SHELL, command=["/usr/sbin/sshd", "-D"])),
    "s6 dropped for a wait": ("warning", running(SHELL, command=["sleep", "infinity"])),
    "s6 reached": ("pass", running(SONARR, command=script("echo hello; exec /init"))),
    "a script that cannot be read": ("pass", running(SONARR, command=["/scripts/start.sh"])),
    "an image that is not known": ("pass", running(OTHER, command=["serve"])),
    "a command not known yet": ("pass", running(POSTGRES, command=UNKNOWN)),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    level, *objects = CASES[case]
    assert rule(*objects) == level
