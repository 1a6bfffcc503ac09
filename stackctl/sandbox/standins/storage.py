"""The stand-in for a CSI driver. The real controllers decide on binding and attaching."""

from ..fixtures import STORAGE_DRIVER
from ..runner.node import CannotStart, Object
from . import pods
from .cluster import ClusterCache, annotations


def reconcile(cluster: ClusterCache) -> None:
    cluster.each("PersistentVolumeClaim", _sync_claim)
    cluster.each("PersistentVolume", _reclaim)
    cluster.each("VolumeAttachment", _attach)


def _sync_claim(cluster: ClusterCache, claim: Object) -> None:
    if "deletionTimestamp" in claim["metadata"]:
        return
    if claim["status"].get("phase") == "Bound":
        _expand(cluster, claim)
    # The volume controller sets this when it is time, which may be after scheduling.
    elif annotations(claim).get("volume.kubernetes.io/storage-provisioner") == STORAGE_DRIVER:
        _provision(cluster, claim)


def _provision(cluster: ClusterCache, claim: Object) -> None:
    name = f"pvc-{claim['metadata']['uid']}"
    storage_class = cluster.get("StorageClass", claim["spec"]["storageClassName"])
    if not storage_class or cluster.get("PersistentVolume", name):
        return
    identity = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    spec = {
        "capacity": claim["spec"]["resources"]["requests"],
        "accessModes": claim["spec"]["accessModes"],
        "volumeMode": claim["spec"]["volumeMode"],
        "storageClassName": claim["spec"]["storageClassName"],
        "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
        "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity},
        "csi": {"driver": STORAGE_DRIVER, "volumeHandle": name},
    }
    metadata = {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": STORAGE_DRIVER}}
    cluster.create("PersistentVolume", {"metadata": metadata, "spec": spec})


def _expand(cluster: ClusterCache, claim: Object) -> None:
    """Grows a volume to its claim's size. The API server has already refused any bad resize."""
    volume = cluster.get("PersistentVolume", claim["spec"]["volumeName"])
    if not volume or "pv.kubernetes.io/provisioned-by" not in annotations(volume):
        return
    size = claim["spec"]["resources"]["requests"]
    if volume["spec"]["capacity"] != size:
        cluster.patch(volume, {"spec": {"capacity": size}})
    cluster.set_status(claim, capacity=size)


def _reclaim(cluster: ClusterCache, volume: Object) -> None:
    released = volume["status"].get("phase") == "Released"
    unwanted = volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
    if released and unwanted and "deletionTimestamp" not in volume["metadata"]:
        cluster.delete(volume)


def _attach(cluster: ClusterCache, attachment: Object) -> None:
    if attachment["spec"]["attacher"] == STORAGE_DRIVER:
        cluster.set_status(attachment, attached=True)


def volume_of(cluster: ClusterCache, pod: Object, claim_name: str) -> Object | None:
    claim = cluster.get("PersistentVolumeClaim", claim_name, pod["metadata"]["namespace"])
    return claim and cluster.get("PersistentVolume", claim["spec"].get("volumeName", ""))


def attachment_name(cluster: ClusterCache, pod: Object, claim: str) -> str | None:
    """Returns the name under which a node's status lists the claim's volume."""
    volume = volume_of(cluster, pod, claim)
    csi = volume["spec"].get("csi") if volume else None
    return f"kubernetes.io/csi/{csi['driver']}^{csi['volumeHandle']}" if csi else None


def other_users(cluster: ClusterCache, pod: Object, claim: str) -> list[Object]:
    """Returns the other scheduled pods of this pod's workload that use its exclusive claim."""
    volume = volume_of(cluster, pod, claim)
    if not volume or {"ReadWriteMany", "ReadOnlyMany"} & set(volume["spec"]["accessModes"]):
        return []
    return [
        other
        for other in cluster.all("Pod")
        if other["metadata"]["namespace"] == pod["metadata"]["namespace"]
        and other["metadata"]["name"] != pod["metadata"]["name"]
        and pods.workload(pod) is not None
        and pods.workload(other) == pods.workload(pod)
        and "nodeName" in other["spec"]
        and not pods.finished(other)
        and claim in pods.claims(other).values()
    ]


def refuse_second_mount(cluster: ClusterCache, pod: Object, claim: str) -> None:
    """Raises `CannotStart` if another pod of the workload has the claim mounted on this node.

    Kubernetes itself allows that mount. Some drivers refuse it, and with the others the new pod
    dies on the old one's lock files.
    """
    for other in other_users(cluster, pod, claim):
        if other["spec"]["nodeName"] == pod["spec"]["nodeName"] and "podIP" in other["status"]:
            raise CannotStart(f"device already mounted by pod {other['metadata']['name']}")
