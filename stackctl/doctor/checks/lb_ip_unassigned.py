"""Finds a LoadBalancer Service whose address is outside every pool, or held by another."""

from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, Resource, describe, name_of
from agent_stack.policies.kube.network.load_balancers import (
    Address,
    blocks,
    held_addresses,
    requested_addresses,
)

from ...live.cluster import SERVICE, Kind, Refused, condition
from ...live.fixes import steps
from ..check import Check, Findings, Snapshot, Symptom, failed, note

_POOL = "CiliumLoadBalancerIPPool"


def _balancers(snapshot: Snapshot) -> Iterator[tuple[str, Manifest]]:
    for name, service in snapshot.rendered("Service"):
        if service["spec"].get("type") == "LoadBalancer":
            yield name, service


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    service = snapshot.deployed(rendered)
    view = Resource(service, "default")
    unmet = [it for it in requested_addresses(view) if it not in held_addresses(view)]
    if service["status"].get("loadBalancer", {}).get("ingress") and not unmet:
        return
    message = condition(service, "cilium.io/IPAMRequestSatisfied").get("message")
    said = snapshot.quote(message) if message else "no load balancer has answered"
    try:
        why = unmet and (_holder(unmet[0], snapshot) or _outside(unmet[0], snapshot))
    except Refused:
        why = f"{said} (you lack the permission to list all Services and pools)"
    part = ".shell" if name_of(service).endswith("-shell") else ""
    fixes = snapshot.fixes
    where = fixes.where(rendered, f"{fixes.section(rendered)}{part}.service.address")
    wanted = requested_addresses(Resource(rendered, "default"))
    is_edited = wanted.keys() != requested_addresses(view).keys()
    edit = Symptom("edited", describe(service), "metadata.annotations")
    pools = [name for name, _ in snapshot.rendered(_POOL)]
    yield failed(
        f"It has not got {unmet[0] if unmet else 'an address'}: {why or said}.",
        fixes.undo_edit(rendered)
        if is_edited
        else steps(
            note(f"Free the address, or name one from a pool {where}. These are taken:"),
            fixes.kubectl("get", "services", "-A", "--field-selector=spec.type=LoadBalancer"),
        ),
        explains=[edit] if is_edited else [],
        follows=[Symptom("unusable", pool) for pool in pools],
    )


def _holder(address: Address, snapshot: Snapshot) -> str:
    for other in snapshot.all(SERVICE):
        if address in held_addresses(Resource(other, "default")):
            return f"{describe(other)} holds it"
    return ""


def _outside(address: Address, snapshot: Snapshot) -> str:
    for version in "v2", "v2alpha1":
        if pools := snapshot.all(Kind(f"cilium.io/{version}", _POOL, namespaced=False)):
            ranges = [block for pool in pools for block in blocks(Resource(pool))]
            if any(block.holds(address) for block in ranges):
                return ""
            listed = ", ".join(f"{block.first} to {block.last}" for block in ranges)
            return f"it is outside every pool ({listed})"
    return "the cluster has no Cilium pool"


CHECK = Check("lb-ip-unassigned", _balancers, examine, "It has its address.")
