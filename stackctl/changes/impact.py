"""The consequences of a change, and how severe each is."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from typing import NamedTuple

_MOST_NAMED = 4


class Impact(StrEnum):
    """How severe a consequence of a change is. The members are listed worst first."""

    DATA_LOSS = "data-loss"
    REJECTED = "rejected"
    EXPOSURE = "exposure"
    DOWNTIME = "downtime"
    RESTART = "restart"
    NONE = "none"

    @property
    def rank(self) -> int:
        """Its position in that list, so 0 is the worst."""
        return list(Impact).index(self)

    @property
    def blocks(self) -> bool:
        """Whether a change with this impact must be accepted before it can go ahead."""
        return self in (Impact.DATA_LOSS, Impact.REJECTED)


class Effect(NamedTuple):
    """One consequence of a change. The reason is a plain sentence that quotes nothing secret."""

    impact: Impact
    reason: str


data_loss = partial(Effect, Impact.DATA_LOSS)
rejected = partial(Effect, Impact.REJECTED)
exposure = partial(Effect, Impact.EXPOSURE)
downtime = partial(Effect, Impact.DOWNTIME)
restart = partial(Effect, Impact.RESTART)
note = partial(Effect, Impact.NONE)


Effects = Iterator[Effect]
"""What an analysis returns: it yields each effect that it finds."""


def listing(names: Iterable[object]) -> str:
    """Returns the names as a short, sorted phrase, such as "a, b, c and 2 more"."""
    ordered = sorted(set(map(str, names)))
    if len(ordered) > _MOST_NAMED:
        ordered[_MOST_NAMED - 1 :] = [f"{len(ordered) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(ordered[:-1]), *ordered[-1:]]))
