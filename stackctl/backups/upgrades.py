"""Backs Paperclip up before an upgrade, since its database migrations cannot be undone."""

from agent_stack.policies.kube import Manifest, name_of, pod_spec_of

from ..live import LiveStack
from ..live.applications import databases_of, is_paperclip
from ..terminal import progress
from .application import backups_of

_SERVERS = ("paperclip", "postgresql", "ruflo")
_SIDECARS = ("paperclip-shell", "metrics", "ruflo-shell")


def save_before_upgrade(stack: LiveStack) -> None:
    """Backs up each Paperclip whose image, or whose database's image, a deploy may change."""
    rendering = stack.resolution.rendering
    for server in (it for it in stack.rendered("Deployment") if is_paperclip(it, rendering)):
        workloads = server, *databases_of(server, rendering)
        if not any(_may_change_image(it, stack) for it in workloads):
            continue
        if backups := backups_of(stack).get(name_of(server)):
            progress("An image changes, so Paperclip is backed up first")
            progress(f"Saved the restore point {backups.save('before-upgrade')}")
        else:
            progress("Warning: an image changes, and this stack has no backups to save it first")


def _may_change_image(workload: Manifest, stack: LiveStack) -> bool:
    """Returns whether the image is not the live one, or comes from an Output and so may differ."""
    live, declared = stack.cluster.live(workload), stack.resolution.as_declared(workload)
    return live is not None and server_image(live) != server_image(declared)


def server_image(workload: Manifest) -> str:
    """Returns the server's image, or the first non-sidecar's if a patch renamed the server."""
    containers = pod_spec_of(workload)["containers"]
    servers = (each for each in containers if each["name"] not in _SIDECARS)
    named = (each for each in containers if each["name"] in _SERVERS)
    return str((next(named, None) or next(servers, containers[0]))["image"])
