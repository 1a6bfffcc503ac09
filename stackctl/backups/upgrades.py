"""Backs Paperclip up before an upgrade, since only a restore undoes its database migrations."""

from agent_stack.policies.kube import Manifest, name_of
from agent_stack.policies.kube.releases import is_same_image

from ..live import LiveStack
from ..live.applications import databases_of, server_image
from ..live.image_history import has_failed_upgrade
from ..terminal import progress
from .application import backups_of
from .points import BEFORE_RETRY, BEFORE_UPGRADE


def save_before_upgrade(stack: LiveStack) -> None:
    """Backs up each Paperclip whose image, or whose database's image, a deploy may change."""
    rendering = stack.resolution.rendering
    for server in stack.paperclips():
        workloads = server, *databases_of(server, rendering)
        if not any(_may_change_image(it, stack) for it in workloads):
            continue
        if backups := backups_of(stack).get(name_of(server)):
            progress("An image changes, so Paperclip is backed up first")
            live = stack.cluster.live(server)
            is_retry = live and has_failed_upgrade(stack.cluster, live)
            point = backups.save(BEFORE_RETRY if is_retry else BEFORE_UPGRADE)
            progress(f"Saved the restore point {point}")
        else:
            progress(
                "Warning: an image changes, and this stack has no backups to save it first, so"
                " its data cannot be brought back. See docs/backups.md."
            )


def _may_change_image(workload: Manifest, stack: LiveStack) -> bool:
    """Returns whether the image is not the live one, or comes from an Output and so may differ."""
    live, declared = stack.cluster.live(workload), stack.resolution.as_declared(workload)
    return live is not None and not is_same_image(server_image(live), server_image(declared))
