"""The 502: a Service with nothing ready behind it."""

from collections.abc import Iterator

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import describe

from ..differences import differences
from ..findings import Check, Finding, Symptom
from ..snapshot import ENDPOINT_SLICE, Inconclusive, Snapshot
from ..workloads import Container, LiveWorkload, has_labels, workloads
from .pod_not_started import is_started

ID = "no-endpoints"


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Iterator[Finding]:
    services = [
        service
        for _, service in snapshot.rendered("Service")
        if service["metadata"]["namespace"] == workload.namespace
        and has_labels(workload.rendered["spec"]["template"], service["spec"].get("selector", {}))
        and snapshot.live(service)
    ]
    if is_started(workload) and not workload.is_database:
        yield from (_unready(container, services) for container in workload.failing)
    for service in services:
        yield from _misdirected(service, workload, snapshot)
    if not workload.is_ready:
        raise Inconclusive


def _unready(container: Container, services: list[Manifest]) -> Finding:
    workload = container.workload
    cut_off = [it for it in services if not it["spec"].get("publishNotReadyAddresses")]
    names = " or ".join(service["metadata"]["name"] for service in cut_off or services)
    effect = "A rollout is stuck" if workload.is_ready else f"Nothing answers at {names} (502)"
    # Paperclip's health check asks its database.
    database = [workload.without_database] if container.variable("DATABASE_URL") else []
    return Finding(
        ID,
        workload.label,
        "failed",
        f"{effect}, as {container.why_unready()}.",
        container.show_log(),
        follows=[container.unready, *database],
    )


def _misdirected(
    rendered: Manifest, workload: LiveWorkload, snapshot: Snapshot
) -> Iterator[Finding]:
    service, name = snapshot.deployed(rendered), describe(rendered)
    selector = service["spec"].get("selector")
    if not (selector and has_labels(workload.rendered["spec"]["template"], selector)):
        edits = [
            it for it in differences(rendered, snapshot) if it.difference.path == "spec.selector"
        ]
        editors = "".join(
            f", set by {snapshot.quote(it)}," for each in edits for it in each.editors
        )
        cause = f"Its selector{editors} does not match the pod: {snapshot.quote(str(selector))}."
        area = "spec.selector"
    elif workload.is_ready and not _has_endpoint(service, snapshot):
        cause, area = "Its pod is Ready, but no endpoint has a port for it.", "spec.ports"
    else:
        return
    yield Finding(
        ID,
        name,
        "failed",
        f"{cause} So it answers nothing, and a route to it gives 502.",
        snapshot.fixes.undo_edit(rendered),
        explains=[
            Symptom("edited", name, area),
            *[workload.without_database] * workload.is_database,
        ],
    )


def _has_endpoint(service: Manifest, snapshot: Snapshot) -> bool:
    owner = {"kubernetes.io/service-name": service["metadata"]["name"]}
    return any(
        endpoint.get("conditions", {}).get("ready")
        for each in snapshot.all(ENDPOINT_SLICE, service["metadata"]["namespace"])
        if has_labels(each, owner) and each.get("ports")
        for endpoint in each.get("endpoints") or []
    )


CHECK = Check(ID, workloads, examine, "Its pod is Ready, and each of its Services leads to it.")
