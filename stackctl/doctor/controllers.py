"""Finds the controllers that the stack relies on, in whichever namespace they are installed."""

from typing import Any, NamedTuple

from agent_stack.policies.kube import Manifest, pod_spec_of
from agent_stack.policies.kube.image_reference import parse_image

from ..live.cluster import Kind
from .snapshot import Snapshot


class Controller(NamedTuple):
    """A live workload, and the container in it that runs a controller such as Traefik."""

    workload: Manifest
    container: dict[str, Any]


def controllers(name: str, snapshot: Snapshot, *kinds: Kind) -> list[Controller]:
    """Returns the containers with this name or image name. A mirror may have renamed the image.

    Workloads that are scaled to 0 are returned only if there is no other.
    """
    found = [
        Controller(workload, container)
        for kind in kinds
        for workload in snapshot.all(kind)
        for container in pod_spec_of(workload)["containers"]
        if name in (container["name"], _image_name(container))
    ]
    return [it for it in found if it.workload["spec"].get("replicas") != 0] or found


def _image_name(container: Manifest) -> str:
    return parse_image(container.get("image", "")).repository.rpartition("/")[2]
