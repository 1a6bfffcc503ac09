"""Finds a Service with no ready pod behind it, which makes its route answer 502."""

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest

from ..check import Check, Finding, Findings, Snapshot, Symptom, failed
from ..differences import differences
from ..snapshot import ENDPOINT_SLICE, Inconclusive
from ..workloads import Container, LiveWorkload, workloads
from .pod_not_started import is_started

_SERVICE_LABEL = "kubernetes.io/service-name"


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    services = [service for service in workload.services if snapshot.live(service)]
    if is_started(workload) and not workload.is_database:
        yield from (_unready(container, services) for container in workload.failing)
    for service in services:
        yield from _misdirected(service, workload, snapshot)
    if not workload.is_ready:
        raise Inconclusive


def _unready(container: Container, services: list[Manifest]) -> Finding:
    workload = container.workload
    cut_off = [it for it in services if not it["spec"].get("publishNotReadyAddresses")]
    names = " or ".join(map(kube.name_of, cut_off or services))
    outage = f"Nothing answers at {names} (502)" if names else "It has no ready pod"
    effect = "A rollout is stuck" if workload.is_ready else outage
    # Paperclip's health check asks its database.
    database = [workload.without_database] if container.variable("DATABASE_URL") else []
    return failed(
        f"{effect}, as {container.why_unready()}.",
        container.show_log(),
        follows=[container.unready, *database],
    )


def _misdirected(rendered: Manifest, workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    service, name = snapshot.deployed(rendered), kube.describe(rendered)
    if not workload.is_selected_by(service):
        selector = ",".join(map("=".join, service["spec"].get("selector", {}).items()))
        edits = [
            it for it in differences(rendered, snapshot) if it.difference.path == "spec.selector"
        ]
        editors = "".join(
            f", set by {snapshot.quote(it)}," for each in edits for it in each.editors
        )
        cause = f"Its selector{editors} does not match the pod: {snapshot.quote(selector)}."
        area = "spec.selector"
    elif workload.is_ready and not _has_endpoint(service, snapshot):
        cause, area = "Its pod is Ready, but no endpoint has a port for it.", "spec.ports"
    else:
        return
    yield failed(
        f"{cause} So it answers nothing, and a route to it gives 502.",
        snapshot.fixes.undo_edit(rendered),
        about=name,
        explains=[Symptom("edited", name, area), *workload.database_outage],
    )


def _has_endpoint(service: Manifest, snapshot: Snapshot) -> bool:
    return any(
        endpoint.get("conditions", {}).get("ready")
        for each in snapshot.all(ENDPOINT_SLICE, kube.namespace_of(service))
        if kube.labels_of(each).get(_SERVICE_LABEL) == kube.name_of(service) and each.get("ports")
        for endpoint in each.get("endpoints") or []
    )


CHECK = Check(
    "no-endpoints", workloads, examine, "Its pod is Ready, and each of its Services leads to it."
)
