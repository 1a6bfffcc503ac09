"""Reads the receipts that say which `stackctl` command has already done an edit's work.

An offline review has to believe a receipt. A live preview does not: the command deploys its own
receipt, so one that the cluster lacks was not written for this cluster.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from agent_stack.policies.kube import Manifest, Resource, kinds

from .edits import Edit
from .effects import Analysis, data_settings, pulumi_options, rollouts, secret_keys, state, storage
from .impact import Effect, data_loss, note


@dataclass(frozen=True)
class Receipt:
    """An annotation whose value is the time at which a command last ran on a workload."""

    annotation: str
    command: str
    outcome: str
    """What the command has done, as the end of a sentence."""
    answers: Collection[Analysis]
    """The analyses whose warnings the command has dealt with."""

    def is_new(self, old: Manifest, new: Manifest) -> bool:
        """Returns whether the time moves forward. An older one comes from an older commit."""
        was, now = (str(Resource(it).annotations.get(self.annotation, "")) for it in (old, new))
        return now > was

    @property
    def effect(self) -> Effect:
        return note(f"The stack file says that `stackctl {self.command}` has {self.outcome}.")


ROLLED_BACK = Receipt(
    "agent-stack/rolled-back",
    "rollback",
    "restored the data that goes with this image",
    (rollouts.downgrade, rollouts.migrations),
)
PASSWORD_ROTATED = Receipt(
    "agent-stack/password-rotated",
    "database rotate-password",
    "given PostgreSQL the new password",
    (data_settings.variables, secret_keys.written_once, pulumi_options.protection),
)
DATABASE_UPGRADED = Receipt(
    "agent-stack/database-upgraded",
    "database upgrade",
    "copied the database to the new claim",
    (
        data_settings.postgres_version,
        data_settings.variables,
        state.lost_state,
        storage.claim_templates,
    ),
)
_RECEIPTS = (ROLLED_BACK, PASSWORD_ROTATED, DATABASE_UPGRADED)


def receipts_for(edit: Edit) -> list[Receipt]:
    """Returns the new receipts that cover an edit: the object's own, or its database's."""
    if edit.resource.qualified_kind != kinds.SECRET:
        return _new_receipts(edit)
    if [it.path for it in edit.fields] != ["data.password"]:
        return []
    readers = (edit.after.edits[it] for it in edit.after.readers(edit.resource))
    return [PASSWORD_ROTATED] * any(PASSWORD_ROTATED in _new_receipts(it) for it in readers)


def unearned_receipts(
    live: Manifest, wanted: Manifest, command: str | None = None
) -> Iterator[Effect]:
    """Yields a loss of data for each new receipt, except that of the command that is deploying."""
    for receipt in _RECEIPTS:
        if receipt.command != command and receipt.is_new(live, wanted):
            yield data_loss(
                f"The cluster does not show that `stackctl {receipt.command}` has"
                f" {receipt.outcome}, as the stack file says; undo that edit, and run the command."
            )


def _new_receipts(edit: Edit) -> list[Receipt]:
    if not (edit.old and edit.new and edit.touches("metadata.annotations")):
        return []
    return [it for it in _RECEIPTS if it.is_new(edit.old.manifest, edit.new.manifest)]
