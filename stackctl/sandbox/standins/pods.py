"""Facts about a pod that several stand-ins need."""

from ..runner.node import Object


def finished(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def ready(pod: Object) -> bool:
    """Returns whether a Service sends connections to the pod."""
    true = [it["type"] for it in pod["status"].get("conditions", []) if it["status"] == "True"]
    return "Ready" in true and "deletionTimestamp" not in pod["metadata"]


def workload(pod: Object) -> str | None:
    """Returns a name for the pod's owner that is the same for old and new pods of a rollout."""
    for owner in pod["metadata"].get("ownerReferences", []):
        revision = pod["metadata"].get("labels", {}).get("pod-template-hash")
        return f"{owner['kind']}/{owner['name'].removesuffix(f'-{revision}')}"
    return None


def claims(pod: Object) -> dict[str, str]:
    """Returns the name of the claim behind each of the pod's volumes that has one."""
    found = {}
    for volume in pod["spec"].get("volumes", []):
        if "persistentVolumeClaim" in volume:
            found[volume["name"]] = volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            found[volume["name"]] = f"{pod['metadata']['name']}-{volume['name']}"
    return found
