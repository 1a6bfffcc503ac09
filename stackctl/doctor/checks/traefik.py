"""Checks that Traefik's own configuration offers what an IngressRoute needs."""

from agent_stack.policies.kube import Manifest, namespace_of

from ...live.cluster import DEPLOYMENT, Kind
from ..check import Check, Findings, Snapshot, note
from ..controllers import Controller, controllers
from .ingress import missing_certificate
from .prerequisites import ID, unmet

_DAEMON_SET = Kind("apps/v1", "DaemonSet")
_PROVIDER = "providers.kubernetescrd"
_CROSS_NAMESPACE = f"{_PROVIDER}.allowcrossnamespace"
_TRUE = ("", "true", "t", "1")


def examine(route: Manifest, snapshot: Snapshot) -> Findings:
    snapshot.require_served(route)
    tls = route["spec"].get("tls", {})
    resolver, crosses = tls.get("certResolver"), _crosses_namespaces(route)
    if resolver or crosses:
        yield from _configuration(route, resolver, crosses, snapshot)
    if not resolver:
        yield from missing_certificate(tls.get("secretName"), namespace_of(route), snapshot)


def _configuration(
    route: Manifest, resolver: str | None, crosses: bool, snapshot: Snapshot
) -> Findings:
    found = controllers("traefik", snapshot, DEPLOYMENT, _DAEMON_SET)
    # Of several Traefiks, any one may be the one that serves the route.
    options = [_options(each) for each in found]
    if not options or not all(options):
        needs = ["allowCrossNamespace"] * crosses + [f"the resolver {resolver}"] * bool(resolver)
        why = "its options are not on its command line" if found else "no workload runs it"
        cause = f"Traefik was not checked for {' or '.join(needs)}, as {why}."
        yield unmet("warning", cause, note("Look in its static configuration."))
        return
    show = snapshot.fixes.on(found[0].workload, "describe")
    where = snapshot.fixes.where(route, "routing.traefik")
    if crosses and not any(it.get(_CROSS_NAMESPACE) in _TRUE for it in options):
        yield unmet(
            "failed",
            "The route refers to another namespace, and Traefik runs without allowCrossNamespace,"
            " so it answers 404.",
            note(f"Remove the namespace {where}, and name middlewares as name or name@file."),
            note("Or turn on providers.kubernetesCRD.allowCrossNamespace in Traefik:"),
            show,
        )
    keys = (key.split(".") for each in options for key in each)
    offered = sorted({key[1] for key in keys if key[0] == "certificatesresolvers" and key[1:]})
    if resolver and resolver.lower() not in offered:
        yield unmet(
            "failed",
            f"Traefik has no certificate resolver {resolver}, so the route gets no certificate."
            f" It has: {', '.join(offered) or 'none'}.",
            note(f"Add it to Traefik, or correct certResolver {where}:"),
            show,
        )


def _crosses_namespaces(route: Manifest) -> bool:
    home = namespace_of(route)
    for rule in route["spec"].get("routes", []):
        for reference in (*rule.get("services", []), *rule.get("middlewares", [])):
            provider = reference.get("name", "").partition("@")[2]
            is_elsewhere = not provider and reference.get("namespace", home) != home
            if is_elsewhere or provider == "kubernetescrd":
                return True
    return False


def _options(traefik: Controller) -> dict[str, str]:
    """Returns Traefik's flags in lower case, or none if a configuration file may override them."""
    words = (*traefik.container.get("command", []), *traefik.container.get("args", []))
    flags = dict(word[2:].lower().partition("=")[::2] for word in words if word.startswith("--"))
    is_whole = "configfile" not in flags and any(it.startswith(_PROVIDER) for it in flags)
    return flags if is_whole else {}


CHECK = Check(
    ID, lambda it: it.rendered("IngressRoute"), examine, "Traefik has what the route asks of it."
)
