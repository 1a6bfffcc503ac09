"""What a pod asks for: claims, Secrets and ConfigMaps."""

from ..runner.node import Object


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
