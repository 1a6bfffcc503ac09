"""Makes a bucket fit to hold state. Each step only adds, and is read back before it is claimed."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from botocore.exceptions import ClientError

from ..errors import Failure
from .store import Store, code_of

_NOT_SET = {
    "NoSuchPublicAccessBlockConfiguration",
    "ServerSideEncryptionConfigurationNotFoundError",
    "NoSuchBucketPolicy",
}
_UNSUPPORTED = {
    *("NotImplemented", "XNotImplemented", "NotSupported", "MethodNotAllowed", "405", "501"),
    # Some stores mistake a setting that they do not know for a request to create the bucket.
    *("MalformedXML", "BucketAlreadyOwnedByYou"),
}
_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


def prepare_bucket(store: Store) -> Iterator[tuple[str, str]]:
    """Sets the bucket up, and yields the name and the resulting status of each setting."""
    yield "bucket", _create(store)
    yield "versioning", _keep_versions(store)
    yield "public access", _make_private(store)
    yield "encryption", _encrypt(store)


def _create(store: Store) -> str:
    try:
        # Not HeadBucket: its errors give no cause, and anyone's public bucket would pass.
        is_versioned(store)
    except ClientError as error:
        if code_of(error) != "NoSuchBucket":
            raise
        location: dict[str, Any] = {}
        if store.region != "us-east-1":  # S3 refuses to be told its default.
            location["CreateBucketConfiguration"] = {"LocationConstraint": store.region}
        store.s3.create_bucket(Bucket=store.bucket, **location)
        store.s3.get_waiter("bucket_exists").wait(Bucket=store.bucket)
        return f"{store.bucket} created in {store.region}"
    # boto3 finds the bucket's real region by itself, but Pulumi must be told it.
    store.region = store.s3.head_bucket(Bucket=store.bucket).get("BucketRegion") or store.region
    return f"{store.bucket} exists in {store.region}"


def _keep_versions(store: Store) -> str:
    if is_versioned(store):
        return "already on"
    _attempt(store, store.s3.put_bucket_versioning, VersioningConfiguration={"Status": "Enabled"})
    if not is_versioned(store):
        raise Failure(
            f"this store does not keep versions in {store.bucket}, so damaged state could not "
            "be recovered: use a store that does"
        )
    return "turned on"


def is_versioned(store: Store) -> bool:
    return _attempt(store, store.s3.get_bucket_versioning).get("Status") == "Enabled"


def _make_private(store: Store) -> str:
    if _blocks_public_access(store):
        return "already blocked"
    block_all = dict.fromkeys(_BLOCKS, True)
    _attempt(store, store.s3.put_public_access_block, PublicAccessBlockConfiguration=block_all)
    if _blocks_public_access(store):
        return "blocked"
    if source := _public_grant(store):
        raise Failure(
            f"{store.bucket} grants access to everyone in its {source}, and this store cannot "
            "block that: remove the grant, or use another bucket"
        )
    return "NOT SUPPORTED: this store cannot block it. It reports no public ACL or policy today"


def _blocks_public_access(store: Store) -> bool:
    block = _attempt(store, store.s3.get_public_access_block)
    return all(map(block.get("PublicAccessBlockConfiguration", {}).get, _BLOCKS))


def _public_grant(store: Store) -> str | None:
    """Returns which of the bucket's ACL and policy grants public access, if either does."""
    grants = _attempt(store, store.s3.get_bucket_acl).get("Grants", [])
    if any("/groups/global/" in grant.get("Grantee", {}).get("URI", "") for grant in grants):
        return "ACL"
    policy = _attempt(store, store.s3.get_bucket_policy).get("Policy", "")
    # A store with no policies may answer with a listing.
    statements = json.loads(policy).get("Statement", []) if policy.lstrip()[:1] == "{" else []
    for statement in statements if isinstance(statements, list) else [statements]:
        if statement.get("Effect") == "Allow" and '"*"' in json.dumps(statement.get("Principal")):
            return "policy"
    return None


def _encrypt(store: Store) -> str:
    rule = _encryption_rule(store)
    if algorithm := _algorithm(rule):
        return f"already on ({algorithm})"
    rule["ApplyServerSideEncryptionByDefault"] = {"SSEAlgorithm": "AES256"}
    configuration = {"Rules": [rule]}
    _attempt(store, store.s3.put_bucket_encryption, ServerSideEncryptionConfiguration=configuration)
    if algorithm := _algorithm(_encryption_rule(store)):
        return f"turned on ({algorithm})"
    return "NOT SUPPORTED: this store has no default encryption, so encrypt its disks"


def _encryption_rule(store: Store) -> dict[str, Any]:
    answer = _attempt(store, store.s3.get_bucket_encryption)
    return next(iter(answer.get("ServerSideEncryptionConfiguration", {}).get("Rules", [])), {})


def _algorithm(rule: dict[str, Any]) -> Any:
    return rule.get("ApplyServerSideEncryptionByDefault", {}).get("SSEAlgorithm")


def _attempt(store: Store, operation: Callable[..., Any], **arguments: Any) -> dict[str, Any]:
    """Calls S3. The answer is empty for a setting that is not set, or that the store lacks."""
    try:
        return dict(operation(Bucket=store.bucket, **arguments))
    except ClientError as error:
        if code_of(error) in _NOT_SET | _UNSUPPORTED:
            return {}
        raise
