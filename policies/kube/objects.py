"""Plain reads from an object that is known to be well formed, such as one from the API server.

Manifests that people wrote may be malformed, or hold values that Pulumi does not know yet. Read
those through `Resource`, which says where the bad value is.
"""

from typing import Any, NamedTuple

from . import kinds
from .fields import Manifest


class ObjectName(NamedTuple):
    """Names one object. As text it reads `Kind namespace/name`, which every report uses."""

    kind: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, obj: Manifest) -> "ObjectName":
        return cls(obj["kind"], namespace_of(obj) or None, name_of(obj))

    def __str__(self) -> str:
        return f"{self.kind} {f'{self.namespace}/' if self.namespace else ''}{self.name}"


def describe(obj: Manifest) -> str:
    """Returns the object's `Kind namespace/name`."""
    return str(ObjectName.of(obj))


def metadata_of(obj: Manifest) -> dict[str, Any]:
    return obj.get("metadata") or {}


def name_of(obj: Manifest) -> str:
    name: str = metadata_of(obj).get("name", "")
    return name


def namespace_of(obj: Manifest) -> str:
    """Returns the namespace, which is empty if the object states none."""
    return metadata_of(obj).get("namespace") or ""


def labels_of(obj: Manifest) -> dict[str, str]:
    return metadata_of(obj).get("labels") or {}


def annotations_of(obj: Manifest) -> dict[str, str]:
    return metadata_of(obj).get("annotations") or {}


def is_terminating(obj: Manifest) -> bool:
    return "deletionTimestamp" in metadata_of(obj)


def pod_spec_of(workload: Manifest) -> dict[str, Any]:
    """Returns the spec of a pod, or of the pods that a workload makes."""
    template = workload
    for key in kinds.POD_TEMPLATE_PATHS[kinds.qualified(workload["apiVersion"], workload["kind"])]:
        template = template[key]
    spec: dict[str, Any] = template["spec"]
    return spec


def containers_of(workload: Manifest) -> dict[str, dict[str, Any]]:
    """Returns the containers of a pod or a workload by name, with the init containers first."""
    pod = pod_spec_of(workload)
    return {each["name"]: each for each in (*pod.get("initContainers", ()), *pod["containers"])}


def main_container_of(workload: Manifest) -> dict[str, Any]:
    """Returns the first container that is not an init container."""
    container: dict[str, Any] = pod_spec_of(workload)["containers"][0]
    return container


def claims_of(workload: Manifest) -> dict[str, str]:
    """Returns the names of the claims that a pod or a workload lists, by volume name."""
    return {
        volume["name"]: volume["persistentVolumeClaim"]["claimName"]
        for volume in pod_spec_of(workload).get("volumes", ())
        if "persistentVolumeClaim" in volume
    }
