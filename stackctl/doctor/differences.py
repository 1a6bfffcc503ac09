"""What the checks share about the fields in which a deployed object differs from the stack's."""

from agent_stack.policies.kube import Manifest, describe

from ..live.drift import DriftedField, drifted_fields
from .findings import Symptom
from .snapshot import Snapshot

_MOST_DESCRIBED = 3


def differences(
    rendered: Manifest, snapshot: Snapshot, *, as_declared: bool = False
) -> list[DriftedField]:
    """Returns the fields that differ in the cluster, less those that Pulumi is told to ignore.

    With `as_declared`, every field that comes from an Output counts as different.
    """
    ignored = snapshot.rendering.resource_of(rendered).ignore_changes
    wanted = snapshot.resolution.as_declared(rendered) if as_declared else rendered
    return drifted_fields(wanted, snapshot.deployed(rendered), ignored)


def summary(found: list[DriftedField], snapshot: Snapshot) -> str:
    """Describes the first few fields, and counts the rest."""
    clauses = [each.describe(snapshot.quote) for each in found[:_MOST_DESCRIBED]]
    if more := len(found) - len(clauses):
        clauses.append(f"and {more} more")
    return "; ".join(clauses)


def missing_pods(rendered: Manifest, found: list[DriftedField]) -> list[Symptom]:
    """Returns the symptom that a workload scaled to zero explains: that no pod has started."""
    is_stopped = any(each.is_scaled_to_zero for each in found)
    return [Symptom("unstarted", describe(rendered))] if is_stopped else []
