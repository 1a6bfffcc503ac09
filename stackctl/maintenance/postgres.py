"""Runs SQL in the container of the stack's own PostgreSQL server."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from agent_stack.policies.kube import Manifest, name_of

from ..actions.container import ReadyContainer, ready_container
from ..errors import BadInput, Failure
from ..live.applications import server_container
from ..live.cluster import Executed
from .instance import Instance

# The password and the SQL come on stdin, since the API server may log a command line.
_PSQL = """IFS= read -r given
PGPASSWORD="${given:-$(printenv "$4")}" exec psql -XAtqw -v ON_ERROR_STOP=1 -h "$1" -U "$2" -d "$3"
"""
# Bitnami's image has both, and means the application's role by the second.
_ADMIN_VARIABLES = ("POSTGRES_POSTGRES_PASSWORD", "POSTGRES_PASSWORD")
_SECONDS = 3600


@dataclass(frozen=True)
class Login:
    """A role, with its password or with the container's variable that holds it."""

    user: str
    variable: str = ""
    password: str = ""

    def __repr__(self) -> str:
        return f"Login({self.user})"


@dataclass(frozen=True)
class Postgres:
    """The database of one Paperclip."""

    instance: Instance
    stateful_set: Manifest
    user: str
    name: str
    secret: str
    """The Secret that holds the role's password."""
    key: str

    @classmethod
    def of(cls, instance: Instance) -> "Postgres":
        stateful_set, env = instance.database(), _variables(instance.server)
        url = urlsplit(env.get("DATABASE_URL", {}).get("value", ""))
        source = env.get("PG_PASSWORD", {}).get("valueFrom", {}).get("secretKeyRef")
        if not (source and url.username and (url.hostname or "").startswith(name_of(stateful_set))):
            raise BadInput(
                f"a patch has changed how {instance.name} connects to its database, so this command"
                " cannot tell which role and password it uses"
            )
        return cls(
            instance, stateful_set, url.username, url.path[1:], source["name"], source["key"]
        )

    def container(self) -> ReadyContainer:
        name = server_container(self.stateful_set)["name"]
        return ready_container(self.instance.stack.cluster, self.stateful_set, name)

    def logins(self) -> list[Login]:
        """Returns the role and the superuser, with the passwords that the container has."""
        env = _variables(self.container().pod)
        source = {"secretKeyRef": {"name": self.secret, "key": self.key}}
        own = [Login(self.user, name) for name in env if env[name].get("valueFrom") == source]
        return own[:1] + [Login("postgres", name) for name in _ADMIN_VARIABLES if name in env][:1]

    def attempt(self, sql: str, login: Login) -> Executed:
        container = self.container()
        # The official image trusts every connection from 127.0.0.1, whatever its password.
        arguments = container.pod["status"]["podIP"], login.user, self.name, login.variable
        stdin = f"{login.password}\n{sql}\n\\q\n"
        return container.run("sh", "-c", _PSQL, "sh", *arguments, stdin=stdin, seconds=_SECONDS)

    def rows(self, sql: str, login: Login | None = None) -> list[str]:
        """Runs SQL, by default as the application's role. Columns have `|` between them."""
        done = self.attempt(sql, login or self.logins()[0])
        if done.exit_status:
            raise Failure(f"PostgreSQL says: {self.container().quote(done.stderr.strip())}")
        return done.stdout.splitlines()


def _variables(workload: Manifest) -> dict[str, Manifest]:
    return {it["name"]: it for it in server_container(workload).get("env", ())}
