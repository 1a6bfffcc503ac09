"""Which images a Paperclip has run, as its Deployment's ReplicaSets record them."""

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of, namespace_of
from agent_stack.policies.kube.releases import is_same_image

from .applications import server_image
from .cluster import Cluster, Kind, condition

_REPLICA_SET = Kind("apps/v1", "ReplicaSet")
_REVISION = "deployment.kubernetes.io/revision"


def earlier_images(cluster: Cluster, deployment: Manifest) -> list[str]:
    """Returns the image of each earlier revision that Kubernetes has kept, the latest first."""
    labels = deployment["spec"]["selector"].get("matchLabels")
    uid = metadata_of(deployment)["uid"]
    own = [
        it
        for it in cluster.list(_REPLICA_SET, namespace_of(deployment), labels)
        if any(owner["uid"] == uid for owner in metadata_of(it).get("ownerReferences", ()))
    ]
    own.sort(key=lambda it: -int(annotations_of(it).get(_REVISION, 0)))
    return [server_image(it) for it in own[1:]]


def has_failed_upgrade(cluster: Cluster, deployment: Manifest) -> bool:
    """Returns whether its latest revision changed the image, and has never been available."""
    # Kubernetes keeps this reason when the pods of a finished rollout fail later.
    if condition(deployment, "Progressing").get("reason") == "NewReplicaSetAvailable":
        return False
    previous = earlier_images(cluster, deployment)[:1]
    return not all(is_same_image(it, server_image(deployment)) for it in previous)
