"""Finds a StatefulSet's pod that is never replaced, because it has never become Ready."""

from agent_stack.policies.kube import is_terminating, labels_of

from ...live.cluster import is_ready
from ..check import Check, Findings, Snapshot, failed
from ..snapshot import Inconclusive
from ..workloads import LiveWorkload, workloads_where


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    wanted = snapshot.deployed(workload.rendered).get("status", {}).get("updateRevision")
    if not (wanted and (pod := workload.pod)):
        raise Inconclusive
    is_current = labels_of(pod).get("controller-revision-hash") == wanted
    if is_current or is_ready(pod) or is_terminating(pod):
        return
    yield failed(
        "Its pod still has the settings of an earlier deploy. Kubernetes waits for that pod to be"
        " Ready before it replaces it. Deleting the pod keeps its volume.",
        snapshot.fixes.on(pod, "delete"),
        explains=[
            workload.unstarted,
            *(container.unready for container in workload.containers),
            *workload.database_outage,
        ],
    )


_stateful_sets = workloads_where(lambda it: it.rendered["kind"] == "StatefulSet")
CHECK = Check(
    "outdated-pod", _stateful_sets, examine, "No pod of an earlier deploy holds up its rollout."
)
