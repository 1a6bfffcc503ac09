"""Which images a Paperclip has run, as its Deployment's ReplicaSets record them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of, namespace_of
from agent_stack.policies.kube.releases import is_same_image

from ..backups.application import backups_of
from ..errors import Failure
from ..live import LiveStack
from ..live.applications import server_image
from ..live.cluster import Cluster, Kind
from ..live.fixes import Fixes
from .instance import paperclips_of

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


def live_images(stack: LiveStack) -> dict[str, str]:
    """Returns the image that each of the stack's deployed Paperclips has now, by its name."""
    found = {name: stack.cluster.live(it) for name, it in paperclips_of(stack).items()}
    return {name: server_image(live) for name, live in found.items() if live}


def advice_after_failure(stack: LiveStack, before: Mapping[str, str]) -> Iterator[str]:
    """Yields the way back for each Paperclip whose upgrade has begun, in this deploy or the last.

    `before` is what `live_images` gave before this deploy.
    """
    with suppress(Failure):  # The cluster may be why the deploy failed.
        for name, server in paperclips_of(stack).items():
            if not (name in before and name in backups_of(stack)):
                continue
            live = stack.cluster.live(server) or server
            former = [before[name]]
            if "status" in live and not live["status"].get("readyReplicas"):
                former += earlier_images(stack.cluster, live)[:1]
            if not all(is_same_image(it, server_image(live)) for it in former):
                command = Fixes(stack.rendering).stackctl("rollback", "--app", name)
                yield f"To return to the image and the data from before the upgrade: {command}"
