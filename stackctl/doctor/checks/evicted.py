"""Finds a pod that the kubelet evicted from a node short of resources, which gives exit 137."""

from ..check import Check, Findings, Snapshot, fault, note
from ..workloads import LiveWorkload, workloads
from .oom_killed import raise_request


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    if not (evicted := [it for it in workload.pods if it["status"].get("reason") == "Evicted"]):
        return
    last, fixes = evicted[0], snapshot.fixes
    said, node = last["status"].get("message", ""), last["spec"].get("nodeName", "")
    has_no_node = not (workload.pod and "nodeName" in workload.pod["spec"])
    yield fault(
        "failed" if has_no_node else "warning",
        f"The kubelet evicted its pod from {node}, which is not a kill at the memory limit:"
        f" {snapshot.quote(said)}. Evictions: {len(evicted)}.",
        raise_request(workload.server)
        if "memory" in said
        else fixes.kubectl("describe", "node", node),
        note("Then clear the record:"),
        fixes.on(last, "delete"),
        explains=[workload.unstarted] if has_no_node else [],
    )


CHECK = Check("evicted", workloads, examine, "No pod of it was evicted.")
