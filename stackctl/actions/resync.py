"""Brings a Secret's present value to the pods that read it, and disturbs no other."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_stack.policies.kube.fields import Manifest

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.cluster import SECRET
from ..live.workloads import secrets_used_by, target_of
from ..terminal import printable, progress
from .consumers import consumers
from .sync import force_sync

SYNC_SECONDS = 60


class Source(NamedTuple):
    secret: str
    namespace: str
    external: Manifest | None
    """None for a Secret that is kept by hand."""

    @property
    def name(self) -> str:
        return self.external["metadata"]["name"] if self.external else self.secret


def sources_named(stack: LiveStack, name: str) -> list[Source]:
    """Both applications may have a hand-kept Secret of one name."""
    made = {
        (target_of(each), each["metadata"]["namespace"]): each
        for each in stack.rendered("ExternalSecret")
    }
    read = [
        (use.name, workload["metadata"]["namespace"])
        for kind in ("Deployment", "StatefulSet", "CronJob")
        for workload in stack.rendered(kind)
        for use in secrets_used_by(workload)
    ]
    every = [Source(*place, made.get(place)) for place in sorted({*made, *read})]
    if not (found := [each for each in every if name in (each.name, each.secret)]):
        names = ", ".join(dict.fromkeys(each.name for each in every))
        raise BadInput(f"the stack has no Secret {printable(name)}. It has: {names}")
    return found


def resync(
    stack: LiveStack, source: Source, *, always_restart: bool, seconds: float | None
) -> Iterator[str]:
    """Gives a line for each outcome."""
    changed = False
    if source.external:
        progress(f"Syncing {source.name}")
        changed = force_sync(stack.cluster, source.external, seconds or SYNC_SECONDS)
        yield f"{source.name}: synced, with {'a new value' if changed else 'the same values'}"
    if not (secret := stack.cluster.get(SECRET, source.secret, source.namespace)):
        raise Failure(f"{source.namespace}/{source.secret} is kept by hand, and does not exist")
    if not (readers := list(consumers(stack, source.secret, source.namespace))):
        yield f"{source.name}: no deployed server reads it, so nothing is restarted"

    for reader in readers:
        if reader.is_suspended:
            yield f"{reader.name}: suspended, and left alone"
            continue
        # Times are kept to the second, so a change that was seen here does not rely on them.
        restart = always_restart or (changed and reader.starts) or reader.is_older_than(secret)
        progress(f"{'Restarting' if restart else 'Checking'} {reader.name}")
        if restart:
            reader.restart()
        reader.wait_until_ready(seconds)
        yield f"{reader.name}: {'restarted' if restart else 'has the present value, not restarted'}"
