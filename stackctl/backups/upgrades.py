"""A new Paperclip migrates its database at boot, and no release migrates it back."""

from agent_stack.policies.kube.fields import Manifest

from ..live import LiveStack
from ..terminal import progress
from .application import backed_up

_GUARDED_WORKLOADS = ("paperclip", "paperclip-db-postgresql")
_SERVERS = ("paperclip", "postgresql", "ruflo")
_SIDECARS = ("paperclip-shell", "metrics", "ruflo-shell")


def save_before_upgrade(stack: LiveStack) -> None:
    """Takes a backup if deploying would change the image of Paperclip or of its PostgreSQL."""
    workloads = (*stack.rendered("Deployment"), *stack.rendered("StatefulSet"))
    if not any(_changes_image(obj, stack.cluster.live(obj)) for obj in workloads):
        return
    paperclip = next((each for each in backed_up(stack) if each.name == "paperclip"), None)
    if paperclip:
        progress("An image changes, so Paperclip is backed up first")
        progress(f"Saved the restore point {paperclip.save('before-upgrade')}")
    else:
        progress("Warning: an image changes, and this stack has no backup section to save it first")


def _changes_image(wanted: Manifest, live: Manifest | None) -> bool:
    is_guarded = wanted["metadata"]["name"] in _GUARDED_WORKLOADS
    return is_guarded and live is not None and server_image(live) != server_image(wanted)


def server_image(workload: Manifest) -> str:
    """The server's image. If a patch renamed its container, the first non-sidecar is taken."""
    containers = workload["spec"]["template"]["spec"]["containers"]
    servers = (each for each in containers if each["name"] not in _SIDECARS)
    named = (each for each in containers if each["name"] in _SERVERS)
    return str((next(named, None) or next(servers, containers[0]))["image"])
