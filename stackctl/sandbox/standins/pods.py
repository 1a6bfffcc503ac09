"""What a pod asks for: claims, Secrets and ConfigMaps."""

from collections.abc import Iterator
from typing import NamedTuple

from .cluster import Object


class Reference(NamedTuple):
    kind: str
    name: str
    keys: tuple[str, ...] = ()


def finished(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def ready(pod: Object) -> bool:
    """Whether a Service sends connections to the pod."""
    true = [it["type"] for it in pod["status"].get("conditions", []) if it["status"] == "True"]
    return "Ready" in true and "deletionTimestamp" not in pod["metadata"]


def workload(pod: Object) -> str | None:
    """Equal for the old and the new pods of one rollout."""
    for owner in pod["metadata"].get("ownerReferences", []):
        revision = pod["metadata"].get("labels", {}).get("pod-template-hash")
        return f"{owner['kind']}/{owner['name'].removesuffix(f'-{revision}')}"
    return None


def claims(pod: Object) -> dict[str, str]:
    """The claim behind each volume that has one."""
    found = {}
    for volume in pod["spec"].get("volumes", []):
        if "persistentVolumeClaim" in volume:
            found[volume["name"]] = volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            found[volume["name"]] = f"{pod['metadata']['name']}-{volume['name']}"
    return found


def required_by_volume(volume: Object) -> Iterator[Reference]:
    for source in (volume, *volume.get("projected", {}).get("sources", [])):
        for field, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
            if (ref := source.get(field)) and not ref.get("optional"):
                keys = tuple(item["key"] for item in ref.get("items", []))
                yield Reference(kind, ref.get("secretName") or ref["name"], keys)


def required_by_container(container: Object) -> Iterator[Reference]:
    kinds = {
        "secretRef": "Secret",
        "secretKeyRef": "Secret",
        "configMapRef": "ConfigMap",
        "configMapKeyRef": "ConfigMap",
    }
    values = (variable.get("valueFrom", {}) for variable in container.get("env", []))
    for source in (*container.get("envFrom", []), *values):
        for field, kind in kinds.items():
            if (ref := source.get(field)) and not ref.get("optional"):
                yield Reference(kind, ref["name"], (ref["key"],) if "key" in ref else ())
