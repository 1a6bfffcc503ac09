"""Changes to Cilium's address pools, which Services outside the stack draw on too."""

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from agent_stack.policies.kube import Resource, Unreadable, kinds
from agent_stack.policies.kube.addresses import Address
from agent_stack.policies.kube.network import load_balancers
from agent_stack.policies.kube.network.load_balancers import blocks, is_disabled, offers, selects

from ..edits import Edit, Side
from ..impact import Effects, downtime, listing, note


def narrowed_pool(edit: Edit) -> Effects:
    """Reports the addresses in use that the old pool gave out, and that no pool gives out now."""
    if not (old := edit.old) or is_disabled(old):
        return
    if edit.new:
        _check_types(edit.new)
    # An entry under `existing` with this pool's name describes it as it was.
    remaining = [
        it for it in _usable_pools(edit.after) if not it.is_fragment or it.name != old.name
    ]
    stranded = [
        f"{address} ({holder})"
        for address, (holder, service) in _holders(edit.after, edit.before).items()
        if _gives(old, address, service)
        and not any(_gives(pool, address, service) for pool in remaining)
    ]
    remaining_blocks = [block for pool in remaining for block in blocks(pool)]
    if stranded:
        yield downtime(f"The narrower pool strands {listing(stranded)}.")
    elif not all(block.is_covered_by(remaining_blocks) for block in blocks(old)):
        yield note("The pool narrows, which strands no address known here, but may strand others.")


def announcements(edit: Edit) -> Effects:
    """Reports any change to an L2 policy, since the Services that it announces are not known."""
    if edit.destroys or edit.touches("spec"):
        reason = "Addresses that it announces may stop answering, those of other stacks included."
        yield downtime(reason)


def _check_types(pool: Resource) -> None:
    """Raises `Unreadable` for a field of the wrong type, which the API server would refuse."""
    for block in () if is_disabled(pool) else pool["spec"]["blocks"]:
        for key in "cidr", "start", "stop":
            block[key].text()


def _usable_pools(side: Side) -> Iterator[Resource]:
    for pool in load_balancers.pools(side.index):
        try:
            if not is_disabled(pool) and blocks(pool):
                yield pool
        except Unreadable as error:  # The policies report a malformed pool. It gives out nothing.
            if error.unknown:
                raise


def _gives(pool: Resource, address: Address, service: Resource | None) -> bool:
    return offers(pool, address) and (service is None or selects(pool, service))


def _holders(after: Side, before: Side) -> dict[Address, tuple[str, Resource | None]]:
    """Returns each address in use with its holder's name, and the Service if that is at hand."""
    holders: dict[Address, tuple[str, Resource | None]] = {}
    for text, name in after.held.items():
        with suppress(ValueError):
            holders[ip_address(text)] = name, None
    for service in after.index.of_kind(kinds.SERVICE):
        with suppress(Unreadable):  # reported on the Service itself
            for address in load_balancers.requested_addresses(service):
                # Asked of the old side, since the last pool may be the one that is deleted.
                if load_balancers.is_served_by_cilium(service, before.index):
                    holders[address] = service.name, service
    return holders
