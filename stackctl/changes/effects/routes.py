"""Changes to the hosts that routes serve, and to what protects them.

Hosts are compared across all routes, because a host may move from one route to another.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from agent_stack.policies.kube import Field, Resource, Unreadable, once_per_object
from agent_stack.policies.kube.addresses import EVERYWHERE, added_networks
from agent_stack.policies.kube.network.routes import ROUTES, backends, has_tls, other_conditions

from ..edits import Edit, Side
from ..impact import Effects, downtime, exposure, listing
from ..steps import Action

MIDDLEWARES = ("Middleware.traefik.io", "Middleware.traefik.containo.us")

_ACCESS_ANNOTATION = re.compile(r"auth-(?:url|type|tls-secret)|(?:white|allow)list-source")
_TRAEFIK_ANNOTATION = "traefik.ingress.kubernetes.io/router.middlewares"
_AUTHENTICATIONS = ("forwardAuth", "basicAuth", "digestAuth", "chain")
_ALLOW_LISTS = ("ipAllowList", "ipWhiteList")

Protections = dict[str, dict[str, set[str]]]
"""What protects each host: TLS, middlewares, filters and access annotations.

The inner key is what a Traefik rule matches besides the host, or "" for all other requests. So a
path that is open on purpose does not hide a later loss of protection on the others.
"""


def hosts(edit: Edit) -> Effects:
    """Reports hosts that come or go, lose a protection, or are served on more entry points."""
    before, after = _protections_by_host(edit.before), _protections_by_host(edit.after)
    was, now = edit.read_both(lambda route: (host for host, *_ in _rule_protections(route)))
    if added := now - before.keys():
        yield exposure(f"It starts to serve {listing(added)}.")
    for host in sorted((was | now) & before.keys() & after.keys()):
        usual = before[host].get("", set.intersection(*before[host].values()))
        lost = {part: before[host].get(part, usual) - has for part, has in after[host].items()}
        # The requests of a rule that is gone fall to the rule for the whole host.
        for part in before[host].keys() - after[host].keys() if "" in lost else ():
            lost[""] |= before[host][part] - after[host][""]
        if dropped := set().union(*lost.values()):
            requests = "Requests" if lost.get("") else "Some requests"
            yield exposure(f"{requests} for {host} can skip {listing(dropped)}.")
    old_entries, new_entries = edit.read_both(_entry_points)
    if edit.old and "all" not in old_entries and (opened := new_entries - old_entries):
        yield exposure(f"It is served on more entry points: {listing(opened)}.")
    if removed := was - after.keys():
        yield downtime(f"Nothing serves {listing(removed)} any more.")
    elif edit.action is Action.REPLACE:
        yield downtime("The route is deleted before it is created again.")


def middleware(edit: Edit) -> Effects:
    """Reports a Traefik middleware that is deleted, admits more clients or changes its login."""
    was, now = edit.read_both(lambda it: filter(it["spec"].mapping().get, _AUTHENTICATIONS))
    if was - now or edit.touches(*(f"spec.{it}" for it in was)):
        yield exposure("The authentication that routes rely on is changed or gone.")
    if edit.old and (wider := added_networks(*edit.read_both(_allowed_sources))):
        yield exposure(f"It now admits clients from {listing(wider)}.")
    if edit.action is Action.DELETE:
        yield downtime("Traefik drops every route that still names it.")


def _allowed_sources(middleware: Resource) -> list[str]:
    listed = (middleware["spec"][key]["sourceRange"].texts() for key in _ALLOW_LISTS)
    return next(filter(None, listed), list(EVERYWHERE))


def _entry_points(route: Resource) -> list[str]:
    spec = route["spec"]
    gateways = [f"{it['name'].text()} {it['sectionName'].text()}" for it in spec["parentRefs"]]
    return spec["entryPoints"].texts() or [it.strip() for it in gateways] or ["all"]


@once_per_object
def _protections_by_host(side: Side) -> Protections:
    protections: Protections = {}
    for route in side.of_kind(*ROUTES):
        with suppress(Unreadable):  # reported on the route itself
            for host, part, own in _rule_protections(route):
                parts = protections.setdefault(host, {})
                parts[part] = parts.get(part, own) & own
    return protections


def _rule_protections(route: Resource) -> Iterator[tuple[str, str, set[str]]]:
    """Yields each host of each of the route's rules, with that rule's other conditions and what
    protects it."""
    spec = route["spec"]
    shared = {key for key in route.annotations if _ACCESS_ANNOTATION.search(key)}
    listed = route["metadata"]["annotations"][_TRAEFIK_ANNOTATION].text()
    shared |= {name.strip() for name in listed.split(",") if name.strip()}
    # A Gateway's listener decides on TLS, not the route.
    if has_tls(route) or spec["parentRefs"]:
        shared.add("TLS")
    exact_hosts = {it.at.path[:3]: it.hosts for it in backends(route)}
    for rule in (*spec["routes"], *spec["rules"]):
        stated = [rule["host"].text(), *spec["hostnames"].texts(), *exact_hosts.get(rule.path, ())]
        for host in set(filter(None, stated)) or ["any host"]:
            yield host.lower(), other_conditions(rule), shared | set(_filters(rule))
    if spec["defaultBackend"]:
        yield "any host", "", shared


def _filters(rule: Field) -> Iterator[str]:
    yield from (each["name"].text() for each in rule["middlewares"])
    for each in rule["filters"]:
        if each["type"].text() in ("ExtensionRef", "ExternalAuth"):
            yield each["extensionRef"]["name"].text("ExternalAuth")
