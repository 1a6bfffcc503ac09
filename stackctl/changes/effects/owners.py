"""Changes to `ownerReferences`. The garbage collector ignores Pulumi's `protect`."""

from collections.abc import Iterator

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit
from ..impact import Effect, Impact
from .secret_keys import fingerprint, irreplaceable_keys
from .storage import DATA_HOLDERS, deletes_its_claims


def garbage_collection(edit: Edit) -> Iterator[Effect]:
    """Reports new owners for an object that holds data, since it is deleted when they are gone."""
    if not (edit.old and edit.touches("metadata.ownerReferences") and _holds_data(edit.old)):
        return
    was, now = edit.read_both(_owners)
    # Losing every owner is safe. Losing only some is not, as the rest may already be gone.
    if now and (not was or was - now):
        yield Effect(
            Impact.DATA_LOSS,
            "Its owners change, and once they are gone, as they may be already, the garbage"
            " collector deletes it with its data.",
        )


def _owners(resource: Resource) -> Iterator[str]:
    for owner in resource["metadata"]["ownerReferences"]:
        yield fingerprint([owner[key].value for key in ("apiVersion", "kind", "name", "uid")])


def _holds_data(resource: Resource) -> bool:
    match resource.qualified_kind:
        case kinds.EXTERNAL_SECRET:
            return bool(irreplaceable_keys(resource))
        case kinds.SECRET:
            return resource["immutable"].flag()
        case kinds.STATEFUL_SET:
            return deletes_its_claims(resource)
        case kind:
            return kind == kinds.CLAIM or kind in DATA_HOLDERS
