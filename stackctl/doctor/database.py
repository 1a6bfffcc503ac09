"""Runs SQL in an application's database, as its role. The password never leaves the pod."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from ..live.applications import databases_of
from .snapshot import Inconclusive
from .workloads import Container, LiveWorkload

_PSQL = 'PGPASSWORD="$(printenv "$1")" exec psql -XAtw -h 127.0.0.1 -U "$2" -d "$3" -c "$4"'
_READ_ONLY = 'PGOPTIONS="-c default_transaction_read_only=on" '


def psql(
    password_variable: str, user: str, database: str, sql: str, *, writes: bool = False
) -> list[str]:
    """Returns the command that runs the SQL in PostgreSQL's container, read-only by default."""
    script = _PSQL if writes else _READ_ONLY + _PSQL
    return ["sh", "-c", script, "sh", password_variable, user, database, sql]


@dataclass(frozen=True)
class Database:
    """The PostgreSQL container that the stack runs for an application."""

    container: Container
    login: tuple[str, str, str]
    """The name of the variable that holds the password, the user, and the database's name."""

    @classmethod
    def of(cls, application: LiveWorkload) -> Self:
        snapshot = application.snapshot
        databases = databases_of(application.rendered, snapshot.rendering)
        source = application.server.variable("PG_PASSWORD").get("valueFrom")
        if not databases or not source:
            raise Inconclusive
        own = LiveWorkload(databases[0], snapshot)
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
        """Returns a command for the user to paste, which runs SQL that may write."""
        container, command = self.container, psql(*self.login, sql, writes=True)
        fixes = container.snapshot.fixes
        return fixes.on(container.pod, "exec", "-c", container.name, "--", *command)
