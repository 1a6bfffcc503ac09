"""Changes to claims, and to the other objects whose deletion loses data."""

from collections.abc import Iterator

from agent_stack.policies.kube import Resource, kinds
from agent_stack.policies.kube.quantity import quantity

from ..edits import Edit
from ..impact import Effect, Effects, Impact, data_loss, listing, note, rejected
from ..steps import Action
from .secret_keys import fingerprint, irreplaceable_keys

_RETENTION = "persistentVolumeClaimRetentionPolicy"
DATA_HOLDERS = {
    kinds.NAMESPACE: "every claim and Secret in it",
    "PersistentVolume": "the way to its data",
    "CustomResourceDefinition.apiextensions.k8s.io": "every object of its kind",
    "Cluster.postgresql.cnpg.io": "the database's volumes",
    "VolumeSnapshot.snapshot.storage.k8s.io": "the data that it holds",
}
"""The kinds other than claims whose deletion loses data, each with what is lost."""


def data_holder(edit: Edit) -> Effects:
    """Reports the deletion or replacement of one of the `DATA_HOLDERS`."""
    if edit.destroys:
        lost = DATA_HOLDERS[edit.resource.qualified_kind]
        yield data_loss(f"The {edit.resource.kind} is deleted, and with it {lost}.")


def claim(edit: Edit) -> Effects:
    """Reports a claim that is deleted, replaced or resized."""
    if edit.action is Action.DELETE:
        yield data_loss("The claim is deleted, and with it the data on its volume.")
    elif edit.action is Action.REPLACE:
        yield data_loss(f"The claim is replaced by an empty one{_cause(edit)}.")
    elif edit.old and edit.new and edit.touches("spec.resources.requests.storage"):
        effect = _resize(edit, edit.old, edit.new)
        # A live preview may know that the claim does not grow after all.
        if effect.impact.blocks or all(it.impact is not Impact.REJECTED for it in edit.step.notes):
            yield effect


def _cause(edit: Edit) -> str:
    paths = edit.step.replaced_on
    if edit.old and "spec.storageClassName" in paths and not edit.old["spec"]["storageClassName"]:
        return ", because naming its class counts as a change even if that is the default"
    return f", because of the change to {listing(paths)}" if paths else ""


def _resize(edit: Edit, old: Resource, new: Resource) -> Effect:
    was, now = (it["spec"]["resources"]["requests"]["storage"] for it in (old, new))
    sizes = f"from {was.value} to {now.value}"
    if quantity(now) < quantity(was):
        way_out = "keep the size, or copy the data to a new claim"
        return rejected(f"A claim cannot shrink {sizes}; {way_out}.")
    name = new["spec"]["storageClassName"].text()
    classes = edit.after.index.named("StorageClass.storage.k8s.io", name)
    if any(not it["allowVolumeExpansion"].flag() for it in classes):
        return rejected(f"The class {name} does not let a claim grow {sizes}.")
    return note(f"The claim grows in place {sizes}.")


def _deletes_its_claims(stateful_set: Resource) -> bool:
    return stateful_set["spec"][_RETENTION]["whenDeleted"].text() == "Delete"


def claim_templates(edit: Edit) -> Effects:
    """Reports a change to a StatefulSet that deletes its claims, or leaves them behind."""
    old, new = edit.old, edit.new
    if not (old and list(old["spec"]["volumeClaimTemplates"])):
        return
    if edit.destroys and _deletes_its_claims(old):
        yield data_loss("It is deleted, and its retention policy deletes its claims.")
    elif not new or new.identity != old.identity:
        yield data_loss("Its claims are named after it, so their data is left behind.")
    elif edit.touches("spec.volumeClaimTemplates"):
        yield data_loss(
            "A claim template cannot change in place: the StatefulSet is replaced, and its claims"
            " either keep their old form or start again empty."
        )
    elif new["spec"][_RETENTION]["whenScaled"].text() == "Delete" and (
        new["spec"]["replicas"].integer(1) < old["spec"]["replicas"].integer(1)
    ):
        yield data_loss("Its retention policy deletes the removed replicas' claims.")


def garbage_collection(edit: Edit) -> Effects:
    """Reports new owners for an object that holds data, since it is deleted when they are gone.

    The garbage collector ignores Pulumi's `protect`.
    """
    if not (edit.old and edit.touches("metadata.ownerReferences") and _holds_data(edit.old)):
        return
    was, now = edit.read_both(_owners)
    # Losing every owner is safe. Losing only some is not, as the rest may already be gone.
    if now and (not was or was - now):
        yield data_loss(
            "Its owners change, and once they are gone, as they may be already, the garbage"
            " collector deletes it with its data."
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
            return _deletes_its_claims(resource)
        case kind:
            return kind == kinds.CLAIM or kind in DATA_HOLDERS
