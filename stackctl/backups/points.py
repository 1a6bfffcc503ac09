"""Reads restic's list of restore points, and chooses one of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from ..errors import BadInput, Failure
from ..terminal import printable

BEFORE_RESTORE, BEFORE_UPGRADE = "before-restore", "before-upgrade"
BEFORE_RETRY = "before-retry"
"""The reason for a point that is saved before an upgrade, when the one before it never worked."""


@dataclass(frozen=True)
class RestorePoint:
    """One restic snapshot of an application, with the stack that saved it and the reason."""

    id: str
    time: datetime
    stack: str
    reason: str
    size: int

    @property
    def short_id(self) -> str:
        return self.id[:8]

    def __str__(self) -> str:
        size = f"{self.size / 2**20:,.0f} MiB"
        return printable(
            f"{self.short_id}  {self.time:%F %R} UTC  {size}  {self.stack}, {self.reason}"
        )


def parse_points(log: str) -> list[RestorePoint]:
    """Returns the restore points, oldest first. The log has one line of JSON among warnings."""
    listing = next((line for line in log.splitlines() if line.startswith(("[{", "[]"))), None)
    if listing is None:
        raise Failure("the listing Job's log holds no list of restore points")
    points = [
        RestorePoint(
            id=each["id"],
            time=datetime.fromisoformat(each["time"]).astimezone(UTC),
            stack=each["hostname"],
            reason=next((tag for tag in each["tags"] if tag != "agent-stack"), "unknown"),
            size=each.get("summary", {}).get("total_bytes_processed", 0),
        )
        for each in json.loads(listing)
    ]
    return sorted(points, key=lambda point: point.time)


def choose(points: Sequence[RestorePoint], wanted: str | None, stack: str) -> RestorePoint:
    """Returns the restore point whose id starts with `wanted`, or else the stack's latest."""
    if wanted:
        found = [point for point in points if point.id.startswith(wanted)]
        if len(found) != 1:
            count = f"{len(found)} restore points have" if found else "no restore point has"
            raise BadInput(f"{count} an id that starts {printable(wanted)}: see `backup list`")
        return found[0]
    # These usually hold the broken data, so they must be chosen by id.
    suspect = (BEFORE_RESTORE, BEFORE_RETRY)
    own = [point for point in points if point.stack == stack and point.reason not in suspect]
    if not own:
        others = ", ".join(sorted({printable(point.stack) for point in points} - {stack}))
        hint = f"; --from takes another stack's: {others}" if others else ""
        raise Failure(f"the stack {stack} has no restore point{hint}")
    return own[-1]
