"""Controllers that the stack relies on, wherever in the cluster they are installed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.image_reference import parse_image

from ..live.cluster import Kind
from .snapshot import Snapshot


class Controller(NamedTuple):
    workload: Manifest
    container: dict[str, Any]


def controllers(name: str, snapshot: Snapshot, *kinds: Kind) -> list[Controller]:
    """Found by the image's name, or by the chart's name for the container, as a mirror may rename
    the image. Those that are scaled to 0 count only if there is no other."""
    found = [each for kind in kinds for each in _named(name, snapshot.all(kind))]
    return [it for it in found if it.workload["spec"].get("replicas") != 0] or found


def _named(name: str, workloads: list[Manifest]) -> Iterator[Controller]:
    for workload in workloads:
        for container in workload["spec"]["template"]["spec"]["containers"]:
            image = parse_image(container.get("image", "")).repository.rpartition("/")[2]
            if name in (image, container["name"]):
                yield Controller(workload, container)
