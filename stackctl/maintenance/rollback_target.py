"""Chooses the restore point for a rollback that was given no id."""

from collections.abc import Sequence

from agent_stack.policies.kube import Manifest, annotations_of
from agent_stack.policies.kube.releases import is_same_image

from ..backups.application import ApplicationBackups
from ..backups.points import BEFORE_RETRY, BEFORE_UPGRADE, RestorePoint
from ..changes.receipts import ROLLED_BACK
from ..live.applications import server_image
from ..terminal import printable

_WHO_SAVES = "Only `stackctl up` saves one"


class NoTarget(Exception):
    """No restore point is surely the right one. The text follows the application's name."""


def before_the_last_upgrade(
    backups: ApplicationBackups,
    points: Sequence[RestorePoint],
    live: Manifest,
    earlier_images: Sequence[str],
) -> tuple[RestorePoint, dict[str, str]] | None:
    """Returns that restore point with its metadata, or None if the upgrade is already undone.

    An older point may lack months of work, so in any doubt this raises `NoTarget` instead.
    """
    image, own = server_image(live), [it for it in points if it.stack == backups.stack.name]
    point = next((it for it in reversed(own) if it.reason == BEFORE_UPGRADE), None)
    if not point:
        raise NoTarget(f"has no restore point from before an upgrade. {_WHO_SAVES}")
    about = backups.verify(point)
    is_used = annotations_of(live).get(ROLLED_BACK.annotation, "") >= f"{point.time:%F %T}"
    if is_same_image(about["image"], image):
        if is_used:
            return None
        raise NoTarget(
            f"still has the image that it had when `stackctl up` saved {point.short_id}. To undo a"
            " new image of PostgreSQL, put the old one back and deploy"
        )
    retries = [it for it in own if it.reason == BEFORE_RETRY and it.time > point.time]
    since = [image, *(backups.verify(it)["image"] for it in retries)]
    others = (it for it in earlier_images if not any(is_same_image(it, new) for new in since))
    if is_used or not is_same_image(next(others, about["image"]), about["image"]):
        raise NoTarget(
            f"has no restore point from before its image became {printable(image)}. {_WHO_SAVES}"
        )
    return point, about
