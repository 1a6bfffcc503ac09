"""Changes to claims, and to the other objects whose deletion loses data."""

from collections.abc import Iterator

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.quantity import quantity
from agent_stack.policies.kube.resources import Resource

from ..edits import Edit
from ..impact import Effect, Impact, listing
from ..steps import Action

_RETENTION = "persistentVolumeClaimRetentionPolicy"
DATA_HOLDERS = {
    kinds.NAMESPACE: "every claim and Secret in it",
    "PersistentVolume": "the way to its data",
    "CustomResourceDefinition.apiextensions.k8s.io": "every object of its kind",
    "Cluster.postgresql.cnpg.io": "the database's volumes",
    "VolumeSnapshot.snapshot.storage.k8s.io": "the data that it holds",
}
"""The kinds other than claims whose deletion loses data, each with what is lost."""


def data_holder(edit: Edit) -> Iterator[Effect]:
    """Reports the deletion or replacement of one of the `DATA_HOLDERS`."""
    if edit.destroys:
        lost = DATA_HOLDERS[edit.resource.qualified_kind]
        yield Effect(Impact.DATA_LOSS, f"The {edit.resource.kind} is deleted, and with it {lost}.")


def claim(edit: Edit) -> Iterator[Effect]:
    """Reports a claim that is deleted, replaced or resized."""
    if edit.action is Action.DELETE:
        yield Effect(Impact.DATA_LOSS, "The claim is deleted, and with it the data on its volume.")
    elif edit.action is Action.REPLACE:
        yield Effect(Impact.DATA_LOSS, f"The claim is replaced by an empty one{_cause(edit)}.")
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
        return Effect(Impact.REJECTED, f"A claim cannot shrink {sizes}; {way_out}.")
    name = new["spec"]["storageClassName"].text()
    classes = edit.after.index.named("StorageClass.storage.k8s.io", name)
    if any(not it["allowVolumeExpansion"].flag() for it in classes):
        return Effect(Impact.REJECTED, f"The class {name} does not let a claim grow {sizes}.")
    return Effect(Impact.NONE, f"The claim grows in place {sizes}.")


def deletes_its_claims(stateful_set: Resource) -> bool:
    return stateful_set["spec"][_RETENTION]["whenDeleted"].text() == "Delete"


def claim_templates(edit: Edit) -> Iterator[Effect]:
    """Reports a change to a StatefulSet that deletes its claims, or leaves them behind."""
    old, new = edit.old, edit.new
    if not (old and list(old["spec"]["volumeClaimTemplates"])):
        return
    if edit.destroys and deletes_its_claims(old):
        yield Effect(
            Impact.DATA_LOSS, "It is deleted, and its retention policy deletes its claims."
        )
    elif not new or new.identity != old.identity:
        yield Effect(
            Impact.DATA_LOSS, "Its claims are named after it, so their data is left behind."
        )
    elif edit.touches("spec.volumeClaimTemplates"):
        yield Effect(
            Impact.DATA_LOSS,
            "A claim template cannot change in place: the StatefulSet is replaced, and its claims"
            " either keep their old form or start again empty.",
        )
    elif new["spec"][_RETENTION]["whenScaled"].text() == "Delete" and (
        new["spec"]["replicas"].integer(1) < old["spec"]["replicas"].integer(1)
    ):
        yield Effect(Impact.DATA_LOSS, "Its retention policy deletes the removed replicas' claims.")
