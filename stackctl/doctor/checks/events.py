"""Warns if events cannot be read, since the other checks silently go on without them."""

from agent_stack.policies.kube import ObjectName

from ..check import Check, Findings, Snapshot
from ..snapshot import EVENT
from ..workloads import workloads


def _namespaces(snapshot: Snapshot) -> list[tuple[str, str]]:
    names = dict.fromkeys(workload.namespace for _, workload in workloads(snapshot))
    return [(str(ObjectName("Namespace", None, name)), name) for name in names]


def examine(namespace: str, snapshot: Snapshot) -> Findings:
    snapshot.all(EVENT, namespace)
    return iter(())


CHECK = Check("events", _namespaces, examine, "Its events can be read.")
