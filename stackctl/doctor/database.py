"""SQL in an application's own database, as its own role. The password stays in the container."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from .snapshot import Inconclusive
from .workloads import Container, LiveWorkload, workloads

_PSQL = 'PGPASSWORD="$(printenv "$1")" exec psql -XAtw -h 127.0.0.1 -U "$2" -d "$3" -c "$4"'
_READ_ONLY = 'PGOPTIONS="-c default_transaction_read_only=on" '


def psql(
    password_variable: str, user: str, database: str, sql: str, *, writes: bool = False
) -> list[str]:
    script = _PSQL if writes else _READ_ONLY + _PSQL
    return ["sh", "-c", script, "sh", password_variable, user, database, sql]


@dataclass(frozen=True)
class Database:
    container: Container
    login: tuple[str, str, str]

    @classmethod
    def of(cls, application: LiveWorkload) -> Self:
        owned = (it for _, it in workloads(application.snapshot))
        own = next((it for it in owned if it.section == f"{application.section}.database"), None)
        source = application.server.variable("PG_PASSWORD").get("valueFrom")
        if not own or not source:
            raise Inconclusive
        url = urlsplit(application.server.variable("DATABASE_URL").get("value", ""))
        names = [it["name"] for it in own.server.spec["env"] if it.get("valueFrom") == source]
        if not names or not url.username:
            raise Inconclusive
        return cls(own.server, (names[0], url.username, url.path[1:]))

    def rows(self, sql: str) -> list[str]:
        done = self.container.run(*psql(*self.login, sql))
        if done.exit_status:
            raise Inconclusive
        return done.stdout.splitlines()

    def fix(self, sql: str) -> str:
        """A line to paste, which may write."""
        container, command = self.container, psql(*self.login, sql, writes=True)
        fixes = container.workload.snapshot.fixes
        return fixes.on(container.pod, "exec", "-c", container.name, "--", *command)
