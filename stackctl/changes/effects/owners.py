"""The garbage collector deletes an object whose owners are gone, and no `protect` stops it."""

from collections.abc import Iterator

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit
from ..impact import Effect, Impact
from .keys import as_text, lasting
from .storage import HOLDERS, deletes_its_claims


def collected(edit: Edit) -> Iterator[Effect]:
    if not (edit.old and edit.touches("metadata.ownerReferences") and _holds_data(edit.old)):
        return
    was, now = edit.read(_owners)
    # With no owner it is safe. Of several, the one that is left may be one that is gone.
    if now and (not was or was - now):
        yield Effect(
            Impact.DATA_LOSS,
            "Its owners change, and once they are gone, as they may be already, the garbage"
            " collector deletes it with its data.",
        )


def _owners(resource: Resource) -> Iterator[str]:
    for owner in resource["metadata"]["ownerReferences"]:
        yield as_text([owner[key].value for key in ("apiVersion", "kind", "name", "uid")])


def _holds_data(resource: Resource) -> bool:
    match resource.qualified_kind:
        case kinds.EXTERNAL_SECRET:
            return bool(lasting(resource))
        case kinds.SECRET:
            return resource["immutable"].flag()
        case kinds.STATEFUL_SET:
            return deletes_its_claims(resource)
        case kind:
            return kind == kinds.CLAIM or kind in HOLDERS
