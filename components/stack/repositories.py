"""Checks that stacks which share a backup repository, even across clusters, share its password."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..backup import BackupSettings
from ..secret_store import SecretStoreSettings
from .consistency import APPLICATIONS
from .settings import StackSettings

_PASSWORD = "RESTIC_PASSWORD"


class PasswordMismatch(NamedTuple):
    """Two stacks back up to one repository, and may not have the same password for it."""

    cause: str
    is_certain: bool
    """Whether the references differ, which is an error. Otherwise it is worth a warning."""


def password_mismatch(
    ours: StackSettings, theirs: StackSettings, same_cluster: bool
) -> PasswordMismatch | None:
    """Compares the references to the stacks' backup passwords, since no password can be read."""
    shared = [name for name in APPLICATIONS if getattr(ours, name) and getattr(theirs, name)]
    if not (shared and ours.backup and theirs.backup):
        return None
    # A claim is in its application's namespace, which no two stacks share.
    if ours.backup.volume or theirs.backup.volume or _folder(ours.backup) != _folder(theirs.backup):
        return None
    if not same_cluster and _is_in_cluster(ours.backup):
        return None
    both = f"both back up to {ours.backup.repository(shared[0])}, with passwords"
    first, second = ours.backup.password, theirs.backup.password
    # A new cluster may have no store yet, and be given the old password in a Secret. And each
    # stack encrypts its values with a key of its own.
    is_handed_over = bool(first.value or second.value) or (
        not same_cluster and bool(first.store) != bool(second.store)
    )
    if first.origin(_PASSWORD) != second.origin(_PASSWORD) and not is_handed_over:
        return PasswordMismatch(
            f"{both} from different places, and a repository opens with only one; give one another "
            "backup.prefix, or, to restore the other's data, write the same backup.password in "
            "both",
            is_certain=True,
        )
    if is_handed_over or (first.store and _differ(ours.secret_store, theirs.secret_store)):
        return PasswordMismatch(
            f"{both} that cannot be compared here; unless they are the same, give one another "
            "backup.prefix",
            is_certain=False,
        )
    return None


def _folder(backup: BackupSettings) -> tuple[Any, ...]:
    """Returns what identifies the backups' folder, however its endpoint is spelt."""
    url = urlsplit(backup.url)
    # At AWS, a bucket's name means the same bucket in every region.
    is_aws = str(url.hostname).endswith(".amazonaws.com")
    host = _host(backup).removesuffix(".cluster.local").removesuffix(".svc")
    port = None if url.port in (80, 443) else url.port
    return ("aws" if is_aws else (host, port, url.path)), backup.bucket, backup.prefix


def _host(backup: BackupSettings) -> str:
    return str(urlsplit(backup.url).hostname).rstrip(".")


def _is_in_cluster(backup: BackupSettings) -> bool:
    """Returns whether the endpoint names a Service, which on another cluster is another store."""
    host = _host(backup)
    return ".svc." in f"{host}." or not {".", ":"} & set(host)


def _differ(first: SecretStoreSettings | None, second: SecretStoreSettings | None) -> bool:
    if not (first and second):
        return False
    one, other = _contents(first), _contents(second)
    return one != other if one and other else first.name != second.name


def _contents(store: SecretStoreSettings) -> dict[str, Any]:
    """Returns where the store reads its keys, without how it signs in. It is empty if unknown."""
    if store.infisical:
        return store.infisical.model_dump(exclude={"credentials"})
    return {name: spec | {"auth": None} for name, spec in (store.provider or {}).items()}
