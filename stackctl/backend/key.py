"""Prepares the KMS key that Pulumi encrypts a stack's secrets with."""

from botocore.exceptions import ClientError

from ..errors import Failure
from .store import Store, code_of


def default_alias(bucket: str) -> str:
    return f"alias/{bucket.replace('.', '_')}"  # An alias cannot hold a dot.


def prepare_key(store: Store, alias: str) -> str | None:
    """Creates the key if it is missing. Returns its status, or None if the store has no KMS."""
    try:
        key = store.kms.describe_key(KeyId=alias).get("KeyMetadata")
    except ClientError as error:
        if code_of(error) == "NotFoundException":
            return _create(store, alias)
        # KMS error codes end in Exception. Any other comes from an object store with no KMS.
        if store.endpoint and not code_of(error).endswith("Exception"):
            return None
        raise
    if not key:
        return None
    if not key.get("Enabled"):
        raise Failure(f"the KMS key {alias} is {key.get('KeyState')}: enable it, or name another")
    if key.get("KeySpec", "SYMMETRIC_DEFAULT") != "SYMMETRIC_DEFAULT":
        raise Failure(f"the KMS key {alias} is not a symmetric encryption key: name another")
    return f"KMS key {alias} exists"


def _create(store: Store, alias: str) -> str:
    created = store.kms.create_key(Description=f"Pulumi secrets of the state in {store.bucket}")
    key = created["KeyMetadata"]["KeyId"]
    try:
        store.kms.enable_key_rotation(KeyId=key)
        store.kms.create_alias(AliasName=alias, TargetKeyId=key)
    except ClientError:
        # With no alias the next run would not find it, and it would be billed for ever.
        store.kms.schedule_key_deletion(KeyId=key, PendingWindowInDays=7)
        raise
    return f"KMS key {alias} created, with yearly rotation"
