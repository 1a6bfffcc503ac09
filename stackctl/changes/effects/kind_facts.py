"""What removing or editing an object may lose, going by the facts about its kind.

A kind that is not known to hold no data is taken to hold some. docs/images.md describes the facts.
"""

import re

from agent_stack.policies.kube import Resource, kinds
from agent_stack.policies.kube.kind_facts import KindFacts, first_met, values_at

from ..edits import Edit
from ..impact import Effects, data_loss, listing, note


def facts_of(edit: Edit) -> KindFacts:
    return edit.before.config.kinds.facts(edit.resource.qualified_kind)


def removal(edit: Edit) -> Effects:
    """Reports the deletion or replacement of an object whose kind may hold data."""
    old, facts = edit.resource, facts_of(edit)
    # A claim has an analysis of its own, which also says why it is replaced.
    if not edit.destroys or facts.holds_data is False or old.qualified_kind == kinds.CLAIM:
        return
    deleted = f"The {old.kind} is deleted"
    if keeping := first_met(facts.keeps_with, old):
        yield note(f"{deleted}, but because of {keeping.path}, what it manages stays.")
    elif facts.deletes_only_with and not first_met(facts.deletes_only_with, old):
        paths = listing(it.path for it in facts.deletes_only_with)
        yield note(f"{deleted}, but going by {paths}, what it manages stays.")
    elif facts.holds_data or facts.loses:
        yield data_loss(f"{deleted}, and with it {facts.loses or 'the data that it holds'}.")
    else:
        yield data_loss(
            f"{deleted}, and it is not known what goes with it. If its kind holds no data, list"
            f" {old.qualified_kind} under `kinds` in the policy config, with `holdsData: false`."
        )


def data_fields(edit: Edit) -> Effects:
    """Reports a field that tells a controller to drop data, or to look for it elsewhere."""
    old, new, facts = edit.old, edit.new, facts_of(edit)
    if new is None:
        return
    for condition in facts.drops_with or ():
        if condition.is_met_by(new.manifest) and not (old and condition.is_met_by(old.manifest)):
            yield data_loss(f"With the new {condition.path}, its controller deletes the data.")
    if old and (
        moved := [it.partition("=")[0] for it in facts.data_fields or () if _is_moved(it, old, new)]
    ):
        yield data_loss(
            f"With another {listing(moved)}, what it manages may be deleted or left behind, and"
            " start again empty."
        )


def _is_moved(entry: str, old: Resource, new: Resource) -> bool:
    """Returns whether a `path` or `path=default` gets another value. A further one is harmless."""
    path, has_default, default = entry.partition("=")
    # A whole section may give way to another, as Argo CD's `source` does to `sources`.
    section = ".".join(path.split(".")[:-1][:2])
    if not all(list(values_at(it.manifest, section)) for it in (old, new)):
        return False
    was, now = (
        set(map(str, values_at(it.manifest, path)))
        or ({_filled(default, it)} if has_default else set())
        for it in (old, new)
    )
    return bool(now and was - now)


def _filled(default: str, resource: Resource) -> str:
    """Returns a default with each `{path}` in it replaced by that field of the object."""

    def value(found: re.Match[str]) -> str:
        return str(next(values_at(resource.manifest, found[1]), ""))

    return re.sub(r"\{(.*?)\}", value, default).strip("-")
