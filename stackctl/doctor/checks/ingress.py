"""What an Ingress or an HTTPRoute needs of the cluster: its class or Gateway, and a certificate."""

from collections.abc import Iterator
from typing import Any

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import describe

from ...live.cluster import SECRET, Kind, condition, is_ready
from ...live.fixes import note, steps
from ..findings import Check, Finding, named
from ..questions import Lookup
from ..snapshot import Snapshot
from .prerequisites import ID, unmet

_INGRESS_CLASS = Kind("networking.k8s.io/v1", "IngressClass", namespaced=False)
_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"
_CERT_MANAGER = "cert-manager.io"


def _ingress_class(ingress: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    offered = {it["metadata"]["name"]: it["metadata"] for it in snapshot.all(_INGRESS_CLASS)}
    named_class = ingress["spec"].get("ingressClassName")
    wanted = named_class or _annotations(ingress).get("kubernetes.io/ingress.class")
    defaults = (it.get("annotations", {}).get(_DEFAULT_CLASS) for it in offered.values())
    if wanted in offered or (not wanted and "true" in defaults):
        return
    lack = f"ingress class {wanted}" if wanted else "default ingress class"
    # Some controllers serve an Ingress that has no class, or only the old annotation.
    effect = "nothing serves" if named_class else "perhaps nothing serves"
    yield unmet(
        named("IngressClass", wanted or "(default)"),
        "failed" if named_class else "warning",
        f"The cluster has no {lack}, so {effect} the route."
        f" It has: {', '.join(offered) or 'none'}.",
        steps(
            note("Install its controller, or set routing.ingress.className to one of these:"),
            snapshot.fixes.kubectl("get", "ingressclasses"),
        ),
    )


def _certificate(ingress: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    annotations, namespace = _annotations(ingress), ingress["metadata"]["namespace"]
    if name := annotations.get(f"{_CERT_MANAGER}/cluster-issuer"):
        yield from _issuer("ClusterIssuer", name, None, snapshot)
    elif name := annotations.get(f"{_CERT_MANAGER}/issuer"):
        kind = annotations.get(f"{_CERT_MANAGER}/issuer-kind", "Issuer")
        if (group := annotations.get(f"{_CERT_MANAGER}/issuer-group")) in (None, _CERT_MANAGER):
            yield from _issuer(kind, name, namespace if kind == "Issuer" else None, snapshot)
        else:
            cause = f"Its issuer was not checked, as {kind} in {group} is not cert-manager's own."
            look = snapshot.fixes.kubectl("get", f"{kind}.{group}", "--all-namespaces")
            yield unmet(describe(ingress), "warning", cause, look)
    else:
        for entry in ingress["spec"].get("tls", []):
            yield from missing_certificate(entry.get("secretName"), namespace, snapshot)


def _issuer(kind: str, name: str, namespace: str | None, snapshot: Snapshot) -> Iterator[Finding]:
    offered = snapshot.all(Kind(f"{_CERT_MANAGER}/v1", kind, bool(namespace)), namespace)
    by_name = {it["metadata"]["name"]: it for it in offered}
    subject = named(kind, name, namespace)
    if not (issuer := by_name.get(name)):
        yield unmet(
            subject,
            "failed",
            "This certificate issuer is missing, so the route gets no certificate."
            f" Of its kind there are: {', '.join(by_name) or 'none'}.",
            steps(
                snapshot.make_namespace(namespace) if namespace else "",
                note("Install cert-manager and create it, or correct routing.ingress.annotations."),
            ),
        )
    elif not is_ready(issuer):
        said = snapshot.quote(condition(issuer).get("message", "it has no status"))
        cause = f"This certificate issuer is not Ready: {said}."
        yield unmet(subject, "warning", cause, snapshot.fixes.on(issuer, "describe"))


def missing_certificate(name: str | None, namespace: str, snapshot: Snapshot) -> Iterator[Finding]:
    """A warning, since the controller may have a default certificate that covers the host."""
    if name and not snapshot.ask(Lookup(SECRET, name, namespace)):
        files = ("--cert=tls.crt", "--key=tls.key")
        yield unmet(
            named("Secret", name, namespace),
            "warning",
            "The route's certificate is missing, and the route names no issuer that would make it.",
            steps(
                snapshot.make_namespace(namespace),
                snapshot.fixes.kubectl("-n", namespace, "create", "secret", "tls", name, *files),
            ),
        )


def _gateway(route: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    snapshot.require_served(route)
    for parent in route["spec"].get("parentRefs", []):
        name, namespace = parent["name"], parent.get("namespace", route["metadata"]["namespace"])
        kind = Kind(route["apiVersion"], "Gateway")
        if parent.get("kind", kind.name) == kind.name and not snapshot.get(kind, name, namespace):
            yield unmet(
                named(kind.name, name, namespace),
                "failed",
                "The route attaches to this Gateway, which is missing.",
                steps(
                    note("Create it, or set routing.gateway to one of these:"),
                    snapshot.fixes.kubectl("get", "gateways", "--all-namespaces"),
                ),
            )


def _annotations(ingress: Manifest) -> dict[str, str]:
    return dict(ingress["metadata"].get("annotations", {}))


def _ingress(ingress: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    yield from _ingress_class(ingress, snapshot)
    yield from _certificate(ingress, snapshot)


CHECKS: tuple[Check[Any], ...] = (
    Check(ID, lambda it: it.rendered("Ingress"), _ingress, "It has a class, and any certificate."),
    Check(ID, lambda it: it.rendered("HTTPRoute"), _gateway, "Its Gateway exists."),
)
