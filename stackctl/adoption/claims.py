"""Finds live claims that are, or were, used by another workload than the stack's."""

from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, ObjectName, kinds
from agent_stack.policies.kube.pods.claims import first_pods_claims

from ..changes.effects.containers import claim_names
from ..changes.impact import listing
from ..live.workloads import SERVERS
from .refusal import Refusal
from .survey import Survey, workload_of


def data_claims_of(obj: Manifest) -> list[ObjectName]:
    """Returns the claims that a Deployment mounts, or that a StatefulSet's first pod does."""
    if obj["kind"] not in SERVERS or not (workload := workload_of(obj)):
        return []
    names = claim_names(workload) + first_pods_claims(workload)
    return [ObjectName(kinds.CLAIM, workload.stated_namespace, name) for name in names]


def still_mounted(survey: Survey) -> Iterator[Refusal]:
    """Refuses while a running workload outside the stack mounts one of the stack's claims."""
    for subject in survey.leftovers:
        obj = survey.live[subject]
        shared = [it.name for it in data_claims_of(obj) if it in survey.declared]
        if shared and obj["spec"].get("replicas") != 0:
            kind, namespace, name = subject
            yield Refusal(
                "claim-in-use",
                subject,
                [f"It mounts {listing(shared)}, and the stack would start a second writer."],
                commands=(survey.kubectl("-n", namespace, "scale", kind, name, "--replicas=0"),),
            )


def uncompared_workloads(survey: Survey) -> Iterator[str]:
    """Yields a note for each new workload that takes over an existing claim."""
    for subject, resource in survey.declared.items():
        found = [it.name for it in data_claims_of(resource.inputs) if it in survey.live]
        if found and subject not in survey.live:
            yield (
                f"{subject} is new, so it could not be compared with what wrote to"
                f" {listing(found)}. Check its images and data paths yourself."
            )
