"""Syncs a Secret, and restarts only the pods that read it and lack its current value."""

from collections.abc import Iterator
from typing import NamedTuple

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.cluster import SECRET
from ..live.workloads import WORKLOADS, secrets_used_by, target_of
from ..terminal import printable, progress
from .consumers import consumers, lacks_value, restart, wait_until_ready
from .sync import force_sync

SYNC_SECONDS = 60


class StackSecret(NamedTuple):
    """A Secret that the stack writes or reads."""

    secret: str
    namespace: str
    external: Manifest | None
    """The ExternalSecret that writes it, or None if no ExternalSecret of the stack does."""

    @property
    def name(self) -> str:
        return name_of(self.external) if self.external else self.secret


def secrets_named(stack: LiveStack, name: str) -> list[StackSecret]:
    """Returns the Secrets with this name or ExternalSecret name. Each namespace may have one."""
    made = {(target_of(it), namespace_of(it)): it for it in stack.rendered("ExternalSecret")}
    read = [
        (use.name, namespace_of(workload))
        for workload in stack.rendered(*WORKLOADS)
        for use in secrets_used_by(workload)
    ]
    every = [StackSecret(*place, made.get(place)) for place in sorted({*made, *read})]
    if not (found := [each for each in every if name in (each.name, each.secret)]):
        names = ", ".join(dict.fromkeys(each.name for each in every))
        raise BadInput(f"the stack has no Secret {printable(name)}. It has: {names or 'none'}")
    return found


def resync(
    stack: LiveStack, source: StackSecret, *, always_restart: bool, seconds: float | None
) -> Iterator[str]:
    """Syncs the Secret and restarts its consumers. Yields a line for each outcome."""
    cluster, changed = stack.cluster, False
    if source.external:
        progress(f"Syncing {source.name}")
        changed = force_sync(cluster, source.external, seconds or SYNC_SECONDS)
        yield f"{source.name}: synced, with {'a new value' if changed else 'the same values'}"
    if not (secret := cluster.get(SECRET, source.secret, source.namespace)):
        raise Failure(f"{source.namespace}/{source.secret} is kept by hand, and does not exist")
    if not (readers := list(consumers(stack, secret))):
        yield f"{source.name}: no deployed server reads it, so nothing is restarted"
    for name, why in stack.resolution.unresolved:
        progress(f"Warning: {name} is not restarted if it reads the Secret, as {why}.")

    # This is decided for all of them first, as a restart of the database may restart its client.
    stale = [it for it, _ in readers if always_restart or lacks_value(cluster, it, secret, changed)]
    for reader, is_suspended in readers:
        name, restarts = name_of(reader), reader in stale
        if is_suspended:
            yield f"{name}: suspended, and left alone"
            continue
        progress(f"{'Restarting' if restarts else 'Checking'} {name}")
        if restarts:
            restart(cluster, reader)
        wait_until_ready(cluster, reader, seconds)
        yield f"{name}: {'restarted' if restarts else 'has the present value, not restarted'}"
