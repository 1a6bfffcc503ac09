"""Tells whether network policies, as patched, keep everyone but the router from a pod's web
port."""

from collections.abc import Iterator

from ..core.manifests import Manifest, name_of
from ..patched_pod import PatchedPod
from .component import NetworkPolicies
from .rules import selection


def why_not_isolated(policies: NetworkPolicies, pod: PatchedPod, service: Manifest) -> str | None:
    """Returns how something other than the router can reach the pod's ports behind the Service,
    or None if nothing can."""
    router = policies.router
    if not (router and router.labels):
        return "networkPolicies.router must name the router's pods, by namespace and labels"
    numbers = {each["port"] for each in pod.ports_behind(service)}
    numbers |= {each["containerPort"] for each in pod.unpatched.server["ports"]}
    declared = (port for container in pod.containers for port in container.get("ports", ()))
    names = {
        each["name"] for each in declared if each["containerPort"] in numbers and "name" in each
    }
    labels = pod.template.get("metadata", {}).get("labels", {})
    is_closed = False
    for policy in policies.objects:
        spec = policy["spec"]
        selector = spec.get("podSelector", {})
        if not selector.get("matchLabels", {}).items() <= labels.items():
            continue
        # An expression may or may not select the pod, so such a policy can open but not close.
        if "Ingress" in spec.get("policyTypes", ["Ingress"]):
            is_closed |= not selector.get("matchExpressions")
        for peer in _admitted(spec, numbers | names):
            if [peer] != selection(router):
                return (
                    f"the NetworkPolicy {name_of(policy)} lets {_describe(peer)} reach the web "
                    "port too. Remove what opens it: a LoadBalancer or NodePort Service, "
                    "network.clients, a hostPort, or a patch of the policy"
                )
    return None if is_closed else "a patch leaves the pod with no policy for incoming traffic"


def _admitted(spec: Manifest, ports: set[int | str]) -> Iterator[Manifest | None]:
    """Yields the peers that a policy admits on one of these TCP ports. None is everyone."""
    for rule in spec.get("ingress", ()):
        if any(_covers(entry, port) for entry in rule.get("ports") or [{}] for port in ports):
            yield from rule.get("from") or [None]


def _covers(entry: Manifest, port: int | str) -> bool:
    first = entry.get("port", port)
    if entry.get("protocol", "TCP") != "TCP":
        return False
    if isinstance(first, str) or isinstance(port, str):
        return bool(first == port)
    return bool(first <= port <= (entry.get("endPort") or first))


def _describe(peer: Manifest | None) -> str:
    if peer is None:
        return "everyone"
    return f"the network {peer['ipBlock']['cidr']}" if "ipBlock" in peer else "other pods"
