"""Checks that an Ingress has its class and a certificate, and an HTTPRoute its Gateway."""

from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName, annotations_of, name_of, namespace_of

from ...live.cluster import Kind, condition, is_ready
from ..check import Check, Findings, Snapshot, note
from .prerequisites import ID, missing_class, unmet

_INGRESS_CLASS = Kind("networking.k8s.io/v1", "IngressClass", namespaced=False)
_CERT_MANAGER = "cert-manager.io"


def _ingress_class(ingress: Manifest, snapshot: Snapshot) -> Findings:
    named_class = ingress["spec"].get("ingressClassName")
    wanted = named_class or annotations_of(ingress).get("kubernetes.io/ingress.class")
    offered = snapshot.all(_INGRESS_CLASS)
    if not (lack := missing_class("ingress class", wanted, offered)):
        return
    where = snapshot.fixes.where(ingress, "routing.ingress.className")
    # Some controllers serve an Ingress that has no class, or only the old annotation.
    effect = "nothing serves" if named_class else "perhaps nothing serves"
    yield unmet(
        "failed" if named_class else "warning",
        f"{lack} So {effect} the route.",
        note(f"Install its controller, or name one of these classes {where}:"),
        snapshot.fixes.kubectl("get", "ingressclasses"),
        about=str(ObjectName("IngressClass", None, wanted or "(default)")),
    )


def _certificate(ingress: Manifest, snapshot: Snapshot) -> Findings:
    annotations, namespace = annotations_of(ingress), namespace_of(ingress)
    if name := annotations.get(f"{_CERT_MANAGER}/cluster-issuer"):
        yield from _issuer("ClusterIssuer", name, ingress, snapshot)
    elif name := annotations.get(f"{_CERT_MANAGER}/issuer"):
        kind = annotations.get(f"{_CERT_MANAGER}/issuer-kind", "Issuer")
        if (group := annotations.get(f"{_CERT_MANAGER}/issuer-group")) in (None, _CERT_MANAGER):
            yield from _issuer(kind, name, ingress, snapshot)
        else:
            cause = f"Its issuer was not checked, as {kind} in {group} is not cert-manager's own."
            look = snapshot.fixes.kubectl("get", f"{kind}.{group}", "--all-namespaces")
            yield unmet("warning", cause, look)
    else:
        for entry in ingress["spec"].get("tls", []):
            yield from missing_certificate(entry.get("secretName"), namespace, snapshot)


def _issuer(kind: str, name: str, ingress: Manifest, snapshot: Snapshot) -> Findings:
    namespace = namespace_of(ingress) if kind == "Issuer" else None
    offered = snapshot.all(Kind(f"{_CERT_MANAGER}/v1", kind, bool(namespace)), namespace)
    by_name = {name_of(it): it for it in offered}
    subject = str(ObjectName(kind, namespace, name))
    where = snapshot.fixes.where(ingress, "routing.ingress.annotations")
    if not (issuer := by_name.get(name)):
        yield unmet(
            "failed",
            "This certificate issuer is missing, so the route gets no certificate."
            f" Of its kind there are: {', '.join(by_name) or 'none'}.",
            snapshot.make_namespace(namespace) if namespace else "",
            note(f"Install cert-manager and create it, or correct its name {where}."),
            about=subject,
        )
    elif not is_ready(issuer):
        said = snapshot.quote(condition(issuer).get("message", "it has no status"))
        cause = f"This certificate issuer is not Ready: {said}."
        yield unmet("warning", cause, snapshot.fixes.on(issuer, "describe"), about=subject)


def missing_certificate(name: str | None, namespace: str, snapshot: Snapshot) -> Findings:
    """Warns of a missing TLS Secret. It is no failure, as a default certificate may do."""
    if name and not snapshot.has_secret(name, namespace):
        files = ("--cert=tls.crt", "--key=tls.key")
        yield unmet(
            "warning",
            "The route's certificate is missing, and the route names no issuer that would make it.",
            snapshot.make_namespace(namespace),
            snapshot.fixes.kubectl("-n", namespace, "create", "secret", "tls", name, *files),
            about=str(ObjectName("Secret", namespace, name)),
        )


def _gateway(route: Manifest, snapshot: Snapshot) -> Findings:
    snapshot.require_served(route)
    where = snapshot.fixes.where(route, "routing.gateway")
    for parent in route["spec"].get("parentRefs", []):
        name, namespace = parent["name"], parent.get("namespace", namespace_of(route))
        kind = Kind(route["apiVersion"], "Gateway")
        if parent.get("kind", kind.name) == kind.name and not snapshot.get(kind, name, namespace):
            yield unmet(
                "failed",
                "The route attaches to this Gateway, which is missing.",
                note(f"Create it, or name one of these {where}:"),
                snapshot.fixes.kubectl("get", "gateways", "--all-namespaces"),
                about=str(ObjectName(kind.name, namespace, name)),
            )


def _ingress(ingress: Manifest, snapshot: Snapshot) -> Findings:
    yield from _ingress_class(ingress, snapshot)
    yield from _certificate(ingress, snapshot)


CHECKS: tuple[Check[Any], ...] = (
    Check(ID, lambda it: it.rendered("Ingress"), _ingress, "It has a class, and any certificate."),
    Check(ID, lambda it: it.rendered("HTTPRoute"), _gateway, "Its Gateway exists."),
)
