"""Changes to Services: what they open to the outside, and what their clients lose."""

from agent_stack.policies.kube import Resource, Workload
from agent_stack.policies.kube.addresses import EVERYWHERE, added_networks
from agent_stack.policies.kube.labels import plain_selector, selected_workloads
from agent_stack.policies.kube.network.load_balancers import address_requests

from ..edits import Edit, Side
from ..impact import Effects, downtime, exposure, listing
from ..steps import Action
from .containers import running
from .trust import trusted_proxies


def opened(edit: Edit) -> Effects:
    """Reports a Service that is opened to the outside, on more ports or to more clients."""
    old, new = edit.old, edit.new
    if not (new and _entry_points(new)):
        return
    old_entries, new_entries = edit.read_both(_entry_points)
    old_ports, new_ports = edit.read_both(_ports)
    if not old or new_entries - old_entries:
        where = listing(_addresses(new) or new_entries - old_entries)
        reason = f"It opens {listing(new_ports)} to the world outside the cluster, on {where}."
        yield exposure(reason)
        return
    if added := new_ports - old_ports:
        yield exposure(f"It opens {listing(added)} outside the cluster.")
    if wider := added_networks(*edit.read_both(_allowed_sources)):
        yield exposure(f"It now admits clients from {listing(wider)}.")
    if (
        _keeps_client_addresses(old)
        and not _keeps_client_addresses(new)
        and _trusts_cluster_addresses(new, edit.after)
    ):
        reason = "Outside clients will arrive from a cluster address, and be trusted as proxies."
        yield exposure(reason)


def interrupted(edit: Edit) -> Effects:
    """Reports a Service that loses its address, a port or its pods, or is deleted."""
    old, new = edit.old, edit.new
    if not old:
        return
    if not new:
        yield downtime("The Service is deleted, and its clients lose it.")
        return
    if edit.action is Action.REPLACE:
        yield downtime("The Service is replaced, so its cluster address changes.")
    was, now = edit.read_both(_addresses)
    if was != now and _type(old) == _type(new) and (was - now or not was):
        move = f"from {listing(was) or 'an assigned one'} to {listing(now) or 'an assigned one'}"
        yield downtime(f"Its address changes {move}, and clients must follow.")
    for read in (_entry_points, _ports):
        was, now = edit.read_both(read)
        if was - now:
            yield downtime(f"It stops answering on {listing(was - now)}.")
    is_cut_off = edit.touches("spec.selector") and not _selected(new, edit.after)
    if is_cut_off and _selected(old, edit.before):
        yield downtime("Its selector no longer matches any pods.")


def _addresses(service: Resource) -> set[str]:
    return {str(address) for address, _ in address_requests(service)}


def _type(service: Resource) -> str:
    return service["spec"]["type"].text("ClusterIP")


def _entry_points(service: Resource) -> set[str]:
    """Returns the ways to reach the Service from outside the cluster."""
    by_type = {"LoadBalancer": ["a LoadBalancer address", "node ports"], "NodePort": ["node ports"]}
    return {*by_type.get(_type(service), ()), *service["spec"]["externalIPs"].texts()}


def _ports(service: Resource) -> set[str]:
    ports = service["spec"]["ports"]
    return {f"{port['port'].integer(0)}/{port['protocol'].text('TCP')}" for port in ports}


def _allowed_sources(service: Resource) -> list[str]:
    return service["spec"]["loadBalancerSourceRanges"].texts() or list(EVERYWHERE)


def _keeps_client_addresses(service: Resource) -> bool:
    return service["spec"]["externalTrafficPolicy"].text() == "Local"


def _selected(service: Resource, side: Side) -> list[Workload]:
    selector = plain_selector(service["spec"]["selector"])
    return [*selected_workloads(selector, str(service.namespace), side.index)] if selector else []


def _trusts_cluster_addresses(service: Resource, side: Side) -> bool:
    """Returns whether a container behind the Service trusts proxies other than loopback."""
    servers = (it for workload in _selected(service, side) for it in running(workload, side))
    trusted = (trusted_proxies(it.environment()["TRUST_PROXY"].presumed) for it in servers)
    return any(added_networks(trusted_proxies("loopback"), it) for it in trusted)
