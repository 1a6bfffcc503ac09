"""Finds a pod that is not created, scheduled or started, for a reason no other check knows."""

from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, is_terminating

from ...live.cluster import condition, is_ready
from ..check import Check, Findings, Snapshot, failed, note
from ..workloads import LiveWorkload, workloads

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_UNDER_WAY = ("ContainerCreating", "PodInitializing")


def is_started(workload: LiveWorkload) -> bool:
    """Returns whether the pod's containers could start. They may still crash or fail a probe."""
    return bool(workload.pod) and not any(_obstacles(workload, workload.snapshot))


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    live = snapshot.deployed(workload.rendered)
    obstacle = next(_obstacles(workload, snapshot), "") if workload.pod else _no_pod(live, snapshot)
    if not obstacle:
        return
    show = snapshot.fixes.on(workload.pod or live, "describe")
    # No other fault keeps an image from being pulled, so none may hide that.
    lacks_image = any(reason in obstacle for reason in _NO_IMAGE)
    advice = note(f"Check its images {snapshot.fixes.where(workload.rendered)}.")
    yield failed(
        obstacle,
        advice if lacks_image else "",
        show,
        explains=workload.database_outage,
        follows=[] if lacks_image else [workload.unstarted],
    )


def _no_pod(live: Manifest, snapshot: Snapshot) -> str:
    if live["spec"].get("replicas") == 0:
        return "It is scaled to 0."
    refusal = condition(live, "ReplicaFailure").get("message")
    said = snapshot.quote(refusal) if refusal else snapshot.last_warning(live)
    return f"It has no pod: {said}." if said else "It has no pod."


def _obstacles(workload: LiveWorkload, snapshot: Snapshot) -> Iterator[str]:
    pod = workload.server.pod
    if is_terminating(pod):
        yield f"Its only pod is stopping, on {pod['spec'].get('nodeName')}."
    if "nodeName" not in pod["spec"]:
        said = condition(pod, "PodScheduled").get("message", "not scheduled yet")
        yield f"Its pod has no node: {snapshot.quote(said)}."
    elif not is_ready(pod) and not any(it.is_down for it in workload.containers):
        said = snapshot.last_warning(pod) or "its kubelet has gone quiet"
        yield f"Its pod on {pod['spec']['nodeName']} is no longer Ready: {said}."
    for container in workload.containers:
        waiting = container.state("waiting") or {}
        if waiting.get("reason") not in (None, "CrashLoopBackOff", *_UNDER_WAY):
            said = snapshot.quote(f"{waiting['reason']}: {waiting.get('message', '')}")
            yield f"The container {container.name} cannot start: {said}."
    if not is_ready(pod) and not workload.failing:
        yield f"It has not started: {snapshot.last_warning(pod) or 'no event says why'}."


CHECK = Check("pod-not-started", workloads, examine, "Its pod has started.")
