"""A StatefulSet never replaces a pod that is not Ready, even after its template is corrected."""

from collections.abc import Iterator

from ...live.cluster import is_ready
from ..findings import Check, Finding
from ..snapshot import Inconclusive, Snapshot
from ..workloads import LiveWorkload, workloads

ID = "outdated-pod"


def _stateful_sets(snapshot: Snapshot) -> Iterator[tuple[str, LiveWorkload]]:
    return ((name, it) for name, it in workloads(snapshot) if it.rendered["kind"] == "StatefulSet")


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Iterator[Finding]:
    wanted = snapshot.deployed(workload.rendered).get("status", {}).get("updateRevision")
    if not (wanted and (pod := workload.pod)):
        raise Inconclusive
    is_current = pod["metadata"]["labels"].get("controller-revision-hash") == wanted
    if is_current or is_ready(pod) or "deletionTimestamp" in pod["metadata"]:
        return
    yield Finding(
        ID,
        workload.label,
        "failed",
        "Its pod still has the settings of an earlier deploy. Kubernetes waits for that pod to be"
        " Ready before it replaces it. Deleting the pod keeps its volume.",
        snapshot.fixes.on(pod, "delete"),
        explains=[
            workload.unstarted,
            *(container.unready for container in workload.containers),
            *[workload.without_database] * workload.is_database,
        ],
    )


CHECK = Check(ID, _stateful_sets, examine, "No pod of an earlier deploy holds up its rollout.")
