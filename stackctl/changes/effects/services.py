"""Services: what they open to the outside, and what their clients lose."""

from collections.abc import Iterator

from agent_stack.policies.kube.addresses import EVERYWHERE, added_networks
from agent_stack.policies.kube.labels import plain_selector, selected_workloads
from agent_stack.policies.kube.network.load_balancers import address_requests
from agent_stack.policies.kube.resources import Resource, Workload

from ..edits import Edit, Side
from ..impact import Effect, Impact, listing
from ..steps import Action
from .containers import running
from .trust import trusted_proxies


def exposure(edit: Edit) -> Iterator[Effect]:
    old, new = edit.old, edit.new
    if not (new and _doors(new)):
        return
    doors, ports = edit.read(_doors), edit.read(_ports)
    if not old or doors[1] - doors[0]:
        where = listing(_addresses(new) or doors[1] - doors[0])
        reason = f"It opens {listing(ports[1])} to the world outside the cluster, on {where}."
        yield Effect(Impact.EXPOSURE, reason)
        return
    if opened := ports[1] - ports[0]:
        yield Effect(Impact.EXPOSURE, f"It opens {listing(opened)} outside the cluster.")
    if wider := added_networks(*edit.read(_sources)):
        yield Effect(Impact.EXPOSURE, f"It now admits clients from {listing(wider)}.")
    if _keeps_addresses(old) and not _keeps_addresses(new) and _trusts_pods(new, edit.after):
        reason = "Outside clients will arrive from a cluster address, and be trusted as proxies."
        yield Effect(Impact.EXPOSURE, reason)


def downtime(edit: Edit) -> Iterator[Effect]:
    old, new = edit.old, edit.new
    if not old:
        return
    if not new:
        yield Effect(Impact.DOWNTIME, "The Service is deleted, and its clients lose it.")
        return
    if edit.action is Action.REPLACE:
        yield Effect(Impact.DOWNTIME, "The Service is replaced, so its cluster address changes.")
    was, now = edit.read(_addresses)
    if was != now and _type(old) == _type(new) and (was - now or not was):
        move = f"from {listing(was) or 'an assigned one'} to {listing(now) or 'an assigned one'}"
        yield Effect(Impact.DOWNTIME, f"Its address changes {move}, and clients must follow.")
    for read in (_doors, _ports):
        was, now = edit.read(read)
        if was - now:
            yield Effect(Impact.DOWNTIME, f"It stops answering on {listing(was - now)}.")
    is_cut_off = edit.touches("spec.selector") and not _behind(new, edit.after)
    if is_cut_off and _behind(old, edit.before):
        yield Effect(Impact.DOWNTIME, "Its selector no longer matches any pods.")


def _addresses(service: Resource) -> set[str]:
    return {str(address) for address, _ in address_requests(service)}


def _type(service: Resource) -> str:
    return service["spec"]["type"].text("ClusterIP")


def _doors(service: Resource) -> set[str]:
    """The ways in from outside the cluster."""
    by_type = {"LoadBalancer": ["a LoadBalancer address", "node ports"], "NodePort": ["node ports"]}
    return {*by_type.get(_type(service), ()), *service["spec"]["externalIPs"].texts()}


def _ports(service: Resource) -> set[str]:
    ports = service["spec"]["ports"]
    return {f"{port['port'].integer(0)}/{port['protocol'].text('TCP')}" for port in ports}


def _sources(service: Resource) -> list[str]:
    return service["spec"]["loadBalancerSourceRanges"].texts() or list(EVERYWHERE)


def _keeps_addresses(service: Resource) -> bool:
    return service["spec"]["externalTrafficPolicy"].text() == "Local"


def _behind(service: Resource, side: Side) -> list[Workload]:
    selector = plain_selector(service["spec"]["selector"])
    return list(
        selected_workloads(selector, str(service.namespace), side.index) if selector else ()
    )


def _trusts_pods(service: Resource, side: Side) -> bool:
    return any(
        added_networks(
            trusted_proxies("loopback"), trusted_proxies(it.environment()["TRUST_PROXY"].presumed)
        )
        for workload in _behind(service, side)
        for it in running(workload, side)
    )
