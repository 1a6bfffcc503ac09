"""For each source of the database's password: where a new one comes from, and how it is stored."""

import base64
import json
import secrets
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress

import yaml

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of, name_of, namespace_of

from ..errors import BadInput, Failure
from ..live.cluster import SECRET, Cluster, Conflict, Kind, condition, deployed, wait_for
from ..live.workloads import target_of
from ..project.pulumi_yaml import PulumiYaml
from ..project.stack_edits import Edits, render_edited
from .postgres import Postgres


def value_in(secret: Manifest, key: str) -> str:
    """Returns the value of one of a live Secret's keys, or "" if it lacks that key."""
    return base64.b64decode(secret.get("data", {}).get(key, "")).decode(errors="replace")


def copy_of(secret: Manifest, name: str) -> Manifest:
    """Returns a live Secret as a manifest that can be created under this name."""
    metadata = {
        key: it for key, it in metadata_of(secret).items() if key in ("labels", "annotations")
    }
    body = {key: secret[key] for key in ("data", "type", "immutable") if key in secret}
    named = SECRET.named(name, namespace_of(secret))
    return named | body | {"metadata": named["metadata"] | metadata}


def replace_secret(cluster: Cluster, wanted: Manifest) -> None:
    """Deletes an immutable Secret and creates it again, unless it already has this data."""

    def is_stored() -> bool:
        live = cluster.live(wanted)
        if live and live.get("data") == wanted["data"]:
            return True
        cluster.delete(wanted)
        with suppress(Conflict):
            cluster.create(wanted)
        return False

    wait_for(is_stored, f"the Secret {name_of(wanted)} to be replaced", 60)


class PasswordSource(ABC):
    """One of the ways in which a stack says where the password comes from."""

    plan: str
    """Says where the new password comes from, as a sentence."""
    if_unchanged = ""
    """Says what to do first, if the new password turns out to be the one in use."""
    closing = ""

    def __init__(self, database: Postgres, maker: Manifest) -> None:
        self.database, self.maker, self.instance = database, maker, database.instance
        self.cluster, self.namespace = self.instance.stack.cluster, namespace_of(maker)

    def live_secret(self) -> Manifest:
        """Returns the Secret that holds the password now."""
        return deployed(self.cluster, SECRET, self.database.secret, self.namespace)

    def new_password(self) -> str:
        """Returns the new password. It changes nothing that is in use."""
        return secrets.token_hex(32)

    def prepare(self, password: str, *, is_resumed: bool) -> None:  # noqa: B027
        """Does whatever may fail while Paperclip still runs."""

    @abstractmethod
    def store(self, wanted: Manifest) -> None:
        """Makes the live Secret hold the data of `wanted`. It is safe to repeat."""


class Generated(PasswordSource):
    """External Secrets wrote the Secret once, and does not look at it again."""

    plan = "The new password is random, and is kept only in the cluster."

    def store(self, wanted: Manifest) -> None:
        replace_secret(self.cluster, wanted)


class FromStore(Generated):
    """The store has the new value, and the Secret, which is written once, has the old."""

    plan = "The new password is the one that is in the secret store now."
    if_unchanged = "put a new password in the secret store first"

    def new_password(self) -> str:
        """Reads the store through an ExternalSecret that exists only for this."""
        name, spec = f"{name_of(self.maker)}-fetch", self.maker["spec"]
        entries = [it for it in spec["data"] if it["secretKey"] == self.database.key]
        fetch = Kind.of(self.maker).named(name, self.namespace)
        fetch["spec"] = {"secretStoreRef": spec.get("secretStoreRef"), "data": entries}
        fetched = SECRET.named(name, self.namespace)
        self._delete(fetch, fetched)
        self.cluster.create(fetch)
        try:
            ready = wait_for(lambda: condition(self.cluster.live(fetch)), "the secret store", 120)
            if ready["status"] != "True":
                raise Failure("the secret store does not give the password: see `stackctl doctor`")
            return value_in(self.cluster.live(fetched) or {}, self.database.key)
        finally:
            self._delete(fetch, fetched)

    def _delete(self, *objects: Manifest) -> None:
        for each in objects:
            self.cluster.delete(each)
        wait_for(lambda: not any(map(self.cluster.live, objects)), "a copy to be deleted", 60)


class Existing(PasswordSource):
    """The Secret is the user's, and another tool may write it, so the user changes it."""

    plan = "The new password is the one that is in that Secret now."
    if_unchanged = "put a new password in that Secret first, wherever it is managed"

    def live_secret(self) -> Manifest:
        # Its labels and annotations could make the tool that manages it act on a copy.
        return super().live_secret() | {"metadata": metadata_of(self.maker)}

    def new_password(self) -> str:
        return value_in(self.live_secret(), self.database.key)

    def store(self, wanted: Manifest) -> None:
        if value_in(self.live_secret(), self.database.key) != value_in(wanted, self.database.key):
            raise Failure(
                f"the Secret {name_of(wanted)} has changed since this rotation began: put back the"
                " password that it had then, and run this again"
            )


class PulumiSecret(PasswordSource):
    """The value is encrypted in the stack file, and Pulumi writes it to an immutable Secret."""

    def __init__(self, database: Postgres, maker: Manifest) -> None:
        super().__init__(database, maker)
        if not self.instance.is_in_stack_file:
            raise BadInput(
                "the program gives the database's password as a value, and this command can change"
                " a value only in the stack file: use a password that is generated, in a secret"
                " store or in an existing Secret"
            )
        shown = self.instance.deployer.file.shown
        self.plan = f"The new password is random. It is encrypted into {shown}, and deployed."
        self.closing = f"\nCommit {shown}."
        self._edits: Edits = []

    def prepare(self, password: str, *, is_resumed: bool) -> None:
        deployer, section = self.instance.deployer, ["paperclip", "database"]
        if is_resumed:
            deployer.recover()
        else:
            deployer.require_all_deployed()
        self._edits = [
            ([*section, "password", "value", "secure"], self._encrypted(password)),
            ([*section, "passwordRotated"], self.instance.receipt()),
        ]
        render_edited(deployer.file, self._edits)

    def store(self, wanted: Manifest) -> None:
        deployer = self.instance.deployer
        deployer.edit(self._edits)
        deployer.delete(self.maker)
        deployer.deploy()

    def _encrypted(self, password: str) -> str:
        """Has Pulumi encrypt it into a scratch file, since Pulumi would reformat the real one."""
        deployer = self.instance.deployer
        provider = {k: it for k, it in PulumiYaml(deployer.file.path).data.items() if k != "config"}
        with tempfile.NamedTemporaryFile("w+", suffix=".yaml") as scratch:
            print(json.dumps(provider), file=scratch, flush=True)
            deployer.pulumi.unlock()
            arguments = ("--secret", "--config-file", scratch.name, "password")
            deployer.pulumi.quietly("config", "set", *arguments, input=password)
            scratch.seek(0)
            (encrypted,) = yaml.safe_load(scratch)["config"].values()
        return str(encrypted["secure"])


def source_of(database: Postgres) -> PasswordSource:
    """Returns the source of the role's password, going by what writes its Secret."""
    stack, namespace = database.instance.stack, namespace_of(database.stateful_set)
    for maker in stack.rendered("Secret", "ExternalSecret"):
        is_secret = maker["kind"] == "Secret"
        target = name_of(maker) if is_secret else target_of(maker)
        if (target, namespace_of(maker)) != (database.secret, namespace):
            continue
        if is_secret and "agent-stack/write-once" in annotations_of(maker):
            return PulumiSecret(database, maker)
        if not is_secret and maker["spec"].get("refreshPolicy") == "CreatedOnce":
            is_read = any(it["secretKey"] == database.key for it in maker["spec"].get("data", ()))
            return (FromStore if is_read else Generated)(database, maker)
    return Existing(database, SECRET.named(database.secret, namespace))
