"""What a pod needs from the machine and the cluster that it runs in."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from .images import Image

Object = dict[str, Any]


class CannotStart(Exception):
    """A container cannot be started. The message goes into its status."""


class Node(Protocol):
    """This machine, as the pods of one namespace find it."""

    search_path: str
    """The PATH on which containers find the programs of their images."""
    images: Mapping[str, "Image"]
    """What stands in for each image, by the last part of its repository's name."""
    buckets: Path
    """The folder that stands in for S3."""

    def data(self, kind: str, name: str) -> Mapping[str, bytes] | None:
        """The content of a Secret or a ConfigMap, or None if there is no such object."""

    def claim_folder(self, name: str) -> Path:
        """Where a claim's files are kept."""

    def local_addresses(self, text: str) -> str:
        """The text, with a loopback address in place of each Service's."""

    def local_port(self, pod: Object, declared: int) -> int:
        """A loopback port that is kept free for one of the pod's container ports."""


def read_source(node: Node, kind: str, reference: Object) -> Mapping[str, bytes]:
    """The content of the Secret or ConfigMap that a pod refers to."""
    name = reference.get("secretName") or reference["name"]
    data = node.data(kind, name)
    if data is None and not reference.get("optional"):
        raise CannotStart(f'{kind.lower()} "{name}" not found')
    return data or {}
