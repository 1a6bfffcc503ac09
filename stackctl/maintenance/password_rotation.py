"""Gives the application's role in PostgreSQL a new password."""

import base64
import hashlib
import hmac
import re
import secrets

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..actions.consumers import consumers, restart, wait_until_ready
from ..errors import Failure
from ..live.cluster import SECRET, wait_for
from ..terminal import progress
from .instance import Instance
from .password_sources import copy_of, source_of, value_in
from .postgres import Login, Postgres

_FITS_IN_A_URL = re.compile(r"[-._~A-Za-z0-9]+")
_SCRAM_ROUNDS = 4096


class PasswordRotation:
    """Changes the password in PostgreSQL and in its Secret, and restarts whatever reads it.

    The whole new Secret is first stored under another name. So the new password, and the other keys
    of a Secret that has to be replaced, outlast an interruption.
    """

    def __init__(self, instance: Instance) -> None:
        self._instance, self._cluster = instance, instance.stack.cluster
        self._database = database = Postgres.of(instance)
        self._source, self._hold = source_of(database), instance.hold()
        self._staged = SECRET.named(f"{database.secret}-next", namespace_of(instance.server))

    def run(self) -> str:
        """Rotates the password, and returns a closing message."""
        instance, database, hold = self._instance, self._database, self._hold
        if is_resumed := bool(hold.notes):
            progress(f"Going on with an unfinished password rotation of {instance.name}")
        wanted = self._staged_secret() if is_resumed else self._new_secret()
        password = value_in(wanted, database.key)
        self._source.prepare(password, is_resumed=is_resumed)
        instance.confirm(
            f"This stops {instance.name} in {namespace_of(instance.server)} (context"
            f" {self._cluster.context}), which ends running agents. It changes the password of the"
            f" role {database.user} in PostgreSQL and in the Secret {database.secret}, and restarts"
            " PostgreSQL, which ends every session.",
            self._source.plan,
        )
        with instance.advising(hold):
            if not is_resumed:
                self._stage(wanted)
            instance.stop(hold)
            if not hold.journal.get("changed"):
                self._change_in_postgres(password)
                hold.record(changed=True)
            self._source.store(wanted)
            self._restart_readers(wanted)
            database.rows("SELECT 1;")  # With the password that the new pod got from the Secret.
            self._cluster.delete(self._staged)
            hold.release()
        hold.wait_until_ready()
        return (
            f"{database.user} has a new password, and the old one is refused.{self._source.closing}"
        )

    def _new_secret(self) -> Manifest:
        """Returns the Secret as it will be, once it is clear that the rotation can work."""
        database, source = self._database, self._source
        if self._accepts(Login(database.user, password=secrets.token_hex(8))):
            raise Failure("PostgreSQL accepts any password for this role: correct its pg_hba.conf")
        self._login_that_works()
        secret, password = copy_of(source.live_secret(), database.secret), source.new_password()
        if not _FITS_IN_A_URL.fullmatch(password):
            raise Failure(
                "the new password goes into a URL, so it must be made of letters, digits and -._~,"
                " with no line break at its end. Nothing was changed"
            )
        if self._accepts(Login(database.user, password=password)):
            raise Failure(
                f"PostgreSQL already has the password that the Secret {database.secret} gets:"
                f" {source.if_unchanged}, and run this again"
            )
        encoded = base64.b64encode(password.encode()).decode()
        return secret | {"data": secret.get("data", {}) | {database.key: encoded}}

    def _stage(self, wanted: Manifest) -> None:
        self._cluster.delete(self._staged)
        wait_for(lambda: not self._cluster.live(self._staged), "an earlier copy to go", 60)
        self._cluster.create(copy_of(wanted, name_of(self._staged)))

    def _staged_secret(self) -> Manifest:
        # The copy is deleted only once the real Secret is the same.
        staged = self._cluster.live(self._staged) or self._source.live_secret()
        return copy_of(staged, self._database.secret)

    def _change_in_postgres(self, password: str) -> None:
        database = self._database
        progress("Changing the password in PostgreSQL")
        if not self._accepts(Login(database.user, password=password)):
            role = database.user.replace('"', '""')
            sql = f"ALTER ROLE \"{role}\" PASSWORD '{scram_verifier(password)}';"
            database.rows(sql, self._login_that_works())

    def _restart_readers(self, secret: Manifest) -> None:
        for reader, is_stopped in consumers(self._instance.stack, secret):
            if not is_stopped:
                progress(f"Restarting {name_of(reader)}")
                restart(self._cluster, reader)
                wait_until_ready(self._cluster, reader, None)

    def _login_that_works(self) -> Login:
        """Returns the role's own login or, if someone has changed its password, the superuser's."""
        if login := next(filter(self._accepts, self._database.logins()), None):
            return login
        raise Failure(
            "PostgreSQL accepts neither the role's password nor the superuser's, as its pod has"
            " them: put one of them back in its Secret, and restart that pod"
        )

    def _accepts(self, login: Login) -> bool:
        return not self._database.attempt("SELECT 1;", login).exit_status


def scram_verifier(password: str) -> str:
    """Returns what PostgreSQL stores for an ASCII password, so that no log can show it."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, _SCRAM_ROUNDS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    parts = (base64.b64encode(it).decode() for it in (salt, stored_key, server_key))
    return "SCRAM-SHA-256${}:{}${}:{}".format(_SCRAM_ROUNDS, *parts)
