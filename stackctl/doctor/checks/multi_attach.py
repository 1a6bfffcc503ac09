"""Finds a pod that waits for an exclusive volume, and says whether forcing it free is safe."""

import re
from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, claims_of, is_terminating, name_of, namespace_of

from ...live.cluster import CLAIM, NODE, POD, Kind, is_finished, is_ready
from ...live.fixes import steps
from ..check import Check, Findings, Snapshot, Symptom, failed, note
from ..workloads import LiveWorkload, workloads

_ATTACHMENT = Kind("storage.k8s.io/v1", "VolumeAttachment", namespaced=False)
_HELD = re.compile("Multi-Attach|already mounted")
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    if not (pod := workload.pod) or pod["status"].get("podIP"):
        return
    for name in claims_of(pod).values():
        claim = snapshot.get(CLAIM, name, workload.namespace)
        is_exclusive = claim and "ReadWriteMany" not in claim["spec"]["accessModes"]
        if claim and is_exclusive and (hold := next(_holds(claim, pod, snapshot), None)):
            holder, node = hold
            who = (
                f"the pod {name_of(holder)} holds" if holder else "is still attached, with no pod,"
            )
            risk, fix = _advice(workload, holder, node, snapshot)
            cause = f"Its new pod waits for the volume {name}, which {who} on {node}. {risk}"
            edit = Symptom("edited", workload.label, "spec.strategy")
            yield failed(cause, fix, explains=[workload.unstarted, edit])
            return


def _holds(
    claim: Manifest, pod: Manifest, snapshot: Snapshot
) -> Iterator[tuple[Manifest | None, str]]:
    """Yields each other pod that holds the claim, if there is one, and the node it is on."""
    node = pod["spec"].get("nodeName")
    is_refused = any(_HELD.search(it.get("message", "")) for it in snapshot.events(pod))
    for other in snapshot.all(POD, namespace_of(claim)):
        if is_finished(other) or name_of(claim) not in claims_of(other).values():
            continue
        place = other["spec"].get("nodeName")
        # With backups on, a pod must run beside its volume's other users, so it gets no node.
        is_in_the_way = place != node if node else is_terminating(other)
        if other is not pod and place and (is_in_the_way or is_refused):
            yield other, place
    for attachment in snapshot.all(_ATTACHMENT) if is_refused else []:
        spec = attachment["spec"]
        is_ours = spec["source"].get("persistentVolumeName") == claim["spec"].get("volumeName")
        if is_ours and spec["nodeName"] != node:
            yield None, spec["nodeName"]


def _advice(
    workload: LiveWorkload, holder: Manifest | None, name: str, snapshot: Snapshot
) -> tuple[str, str]:
    """Returns a sentence on whether forcing is safe, and the fix."""
    fixes, node = snapshot.fixes, snapshot.get(NODE, name)
    watch = fixes.kubectl("get", "volumeattachments", "--watch")
    if not node:
        force = fixes.on(holder, "delete", "--grace-period=0", "--force") if holder else watch
        return "That node has left the cluster: if its machine is off, forcing is safe.", force
    if not is_ready(node):
        return (
            f"{name} is not Ready, but may still be writing: forcing is safe only once it is off.",
            steps(
                note(f"Power {name} off first. Take the taint off when it is back."),
                fixes.kubectl("taint", "node", name, _OUT_OF_SERVICE),
            ),
        )
    if not holder:
        return f"{name} is Ready and should let go by itself: there is nothing to force.", watch
    unsafe = f"{name} is Ready, so forcing is not safe: two processes could write at once."
    if is_terminating(holder):
        return f"{unsafe} It is stopping.", fixes.on(holder, "wait", "--for=delete", "--timeout=5m")
    strategy = snapshot.deployed(workload.rendered)["spec"].get("strategy", {}).get("type")
    if holder in workload.pods and strategy == "RollingUpdate":
        patch = '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'
        return (
            f"{unsafe} The strategy is RollingUpdate, so each pod waits for the other.",
            fixes.on(workload.rendered, "patch", "-p", patch),
        )
    return unsafe, fixes.on(holder, "delete")


CHECK = Check("multi-attach", workloads, examine, "No other pod holds its volumes.")
