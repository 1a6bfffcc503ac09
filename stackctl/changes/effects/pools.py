"""Cilium's address pools, which Services outside the stack draw on too."""

from collections.abc import Iterator
from contextlib import suppress

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Unreadable
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit, Side
from ..impact import Effect, Impact, listing
from .networks import Span, covers, span
from .services import requested_addresses


def pool(edit: Edit) -> Iterator[Effect]:
    if not edit.old:
        return
    had, left = _blocks(edit.old), edit.after.view(_all_blocks)
    if all(covers(left, block) for block in had):
        return
    stranded = [
        f"{address} ({holder})"
        for address, holder in edit.after.view(_holders).items()
        if (place := span(address)) and covers(had, place) and not covers(left, place)
    ]
    if stranded:
        yield Effect(Impact.DOWNTIME, f"The narrower pool strands {listing(stranded)}.")
    else:
        reason = "The pool narrows, which strands no address known here, but may strand others."
        yield Effect(Impact.NONE, reason)


def announcements(edit: Edit) -> Iterator[Effect]:
    if edit.destroys or edit.touches("spec"):
        reason = "Addresses that it announces may stop answering, those of other stacks included."
        yield Effect(Impact.DOWNTIME, reason)


def _blocks(pool: Resource) -> list[Span]:
    blocks = []
    for block in () if pool["spec"]["disabled"].flag() else pool["spec"]["blocks"]:
        first = span(block["cidr"].text() or block["start"].text())
        if first:
            blocks.append((first[0], (span(block["stop"].text()) or first)[1]))
    return blocks


def _all_blocks(side: Side) -> list[Span]:
    return [block for each in side.of_kind(kinds.IP_POOL) for block in _blocks(each)]


def _holders(side: Side) -> dict[str, str]:
    holders = dict(side.held)
    for service in side.of_kind(kinds.SERVICE):
        with suppress(Unreadable):  # reported on the Service itself
            holders |= dict.fromkeys(requested_addresses(service), service.name)
    return holders
