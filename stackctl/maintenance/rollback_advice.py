"""Tells the user of a failed `stackctl up` when `stackctl rollback` is the way back."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from agent_stack.policies.kube import name_of
from agent_stack.policies.kube.releases import is_same_image

from ..backups.application import backups_of
from ..errors import Failure
from ..live import LiveStack
from ..live.applications import server_image
from ..live.fixes import Fixes
from ..live.image_history import has_failed_upgrade


def live_images(stack: LiveStack) -> dict[str, str]:
    """Returns the image that each of the stack's deployed Paperclips has now, by its name."""
    found = {name_of(it): stack.cluster.live(it) for it in stack.paperclips()}
    return {name: server_image(live) for name, live in found.items() if live}


def advice_after_failure(stack: LiveStack, before: Mapping[str, str]) -> Iterator[str]:
    """Yields the way back for each Paperclip whose upgrade has begun, in this deploy or the last.

    `before` is what `live_images` gave before this deploy.
    """
    with suppress(Failure):  # The cluster may be why the deploy failed.
        for server in stack.paperclips():
            name, live = name_of(server), stack.cluster.live(server)
            if not (live and name in before and name in backups_of(stack)):
                continue
            is_unchanged = is_same_image(before[name], server_image(live))
            if not is_unchanged or has_failed_upgrade(stack.cluster, live):
                command = Fixes(stack.rendering).stackctl("rollback", "--app", name)
                yield f"To return to the image and the data from before the upgrade: {command}"
