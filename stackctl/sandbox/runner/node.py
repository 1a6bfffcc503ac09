"""What a pod needs from the machine and the cluster that it runs in."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

Object = dict[str, Any]
SOURCE_KINDS = {"configMap": "ConfigMap", "secret": "Secret"}
"""The kinds that variables and volumes are filled from, by the field that refers to each."""


class CannotStart(Exception):
    """A container cannot be started. The message goes into its status."""


class Node(Protocol):
    """What the runner needs to know about the machine and about the cluster."""

    search_path: str
    """The PATH on which containers find the programs of their images."""
    buckets: Path
    """The folder that stands in for S3."""

    def data(self, kind: str, name: str, pod: Object) -> Mapping[str, bytes] | None:
        """Returns the content of a Secret or a ConfigMap in the pod's namespace, if it exists."""

    def claim_folder(self, name: str, pod: Object) -> Path:
        """Returns the folder that holds the files of a claim in the pod's namespace."""

    def local_addresses(self, text: str) -> str:
        """Returns the text with each Service's address replaced by a loopback one."""

    def local_port(self, pod: Object, declared: int) -> int:
        """Returns a free loopback port to stand for one of the pod's container ports."""


def read_source(
    node: Node, pod: Object, kind: str, reference: Object, keys: Iterable[str] = ()
) -> Mapping[str, bytes]:
    """Returns the content of the Secret or ConfigMap that a pod refers to.

    Unless the reference is optional, raises `CannotStart` if the object or one of `keys` is absent.
    """
    name = reference.get("secretName") or reference["name"]
    data = node.data(kind, name, pod)
    if reference.get("optional"):
        return data or {}
    if data is None:
        raise CannotStart(f'{kind.lower()} "{name}" not found')
    if missing := next((key for key in keys if key not in data), None):
        namespace = pod["metadata"].get("namespace", "default")
        raise CannotStart(f"couldn't find key {missing} in {kind} {namespace}/{name}")
    return data


def now() -> str:
    """Returns the current time as Kubernetes writes it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
