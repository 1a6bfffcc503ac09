"""Lists and restores older versions of a stack's state.

A stored version is a checkpoint, which `pulumi stack import` does not take, and an update stores
one before and after every step. Nor can Pulumi import over a state that is damaged or removed.
"""

import gzip
import json
import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from ..errors import BadInput, Failure
from .bucket import is_versioned
from .store import Store


class StateVersion(NamedTuple):
    """One version of the S3 object that holds a stack's state."""

    id: str
    key: str
    saved: datetime


class StateHistory:
    """The versions of one stack's state in a bucket."""

    def __init__(self, store: Store, project: str, stack: str) -> None:
        stack = stack.rpartition("/")[2]  # Pulumi also takes organization/project/stack.
        self._s3, self._bucket, self._stack = store.s3, store.bucket, stack
        self._store = store
        self._key = f".pulumi/stacks/{project}/{stack}.json"
        self._locks = f".pulumi/locks/organization/{project}/{stack}/"

    def usable(self) -> Iterator[tuple[StateVersion, int]]:
        """Yields the versions that can be restored, newest first, with their resource counts."""
        for version in self._versions():
            if (resources := self._count_resources(version)) is not None:
                yield version, resources

    def restore(self, version_id: str) -> None:
        """Copies a version on top, so that the state it replaces is kept as one more version."""
        version = next((each for each in self._versions() if each.id == version_id), None)
        if version is None:
            raise BadInput(f"{self._stack} has no version {version_id!r}")
        if self._count_resources(version) is None:
            raise Failure(f"{version_id} is damaged, or was saved mid-step: choose a listed one")
        if self._s3.list_objects_v2(Bucket=self._bucket, Prefix=self._locks).get("Contents"):
            raise Failure(
                f"{self._stack} is locked: wait for the update or, if it is dead, "
                f"run `pulumi cancel --stack {self._stack}`"
            )
        if not is_versioned(self._store):
            raise Failure(
                f"{self._bucket} keeps no new versions, so the present state would be lost:"
                " run `stackctl backend init` on it first"
            )
        self._s3.put_object(Bucket=self._bucket, Key=version.key, Body=self._read(version))

    def _versions(self) -> list[StateVersion]:
        pages = self._s3.get_paginator("list_object_versions")
        versions = [
            StateVersion(each["VersionId"], each["Key"], each["LastModified"])
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._key)
            for each in page.get("Versions", [])
            if each["Key"] in (self._key, f"{self._key}.gz")
        ]
        if not versions:
            raise Failure(f"{self._bucket} has never held {self._key}")
        return sorted(versions, key=lambda version: version.saved, reverse=True)

    def _read(self, version: StateVersion) -> bytes:
        stored = self._s3.get_object(Bucket=self._bucket, Key=version.key, VersionId=version.id)
        return stored["Body"].read()

    def _count_resources(self, version: StateVersion) -> int | None:
        """Returns how many resources a version has, or None if it is damaged or mid-step."""
        content = self._read(version)
        try:
            text = gzip.decompress(content) if version.key.endswith(".gz") else content
            state = json.loads(text)["checkpoint"].get("latest", {})
            return None if state.get("pending_operations") else len(state.get("resources", []))
        except (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, zlib.error):
            return None
