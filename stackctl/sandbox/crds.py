"""The sandbox's CRDs: those from `--crds`, and placeholders that accept any spec for the rest."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..errors import BadInput


class CustomKind(NamedTuple):
    """A custom kind that the sandbox always serves. `name` is the name of its CRD."""

    kind: str
    name: str
    versions: tuple[str, ...]
    scope: str = "Namespaced"
    short_names: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()


_READY = (
    ("Status", '.status.conditions[?(@.type=="Ready")].reason'),
    ("Ready", '.status.conditions[?(@.type=="Ready")].status'),
)
_SYNC = (
    ("StoreType", ".spec.secretStoreRef.kind"),
    ("Store", ".spec.secretStoreRef.name"),
    ("Refresh Interval", ".spec.refreshInterval"),
    *_READY,
)
_CONFLICT = (("Conflicting", '.status.conditions[?(@.type=="cilium.io/PoolConflict")].status'),)

KINDS = (
    CustomKind(
        "CiliumLoadBalancerIPPool",
        "ciliumloadbalancerippools.cilium.io",
        ("v2", "v2alpha1"),
        "Cluster",
        ("ippools", "ippool"),
        _CONFLICT,
    ),
    CustomKind(
        "CiliumL2AnnouncementPolicy",
        "ciliuml2announcementpolicies.cilium.io",
        ("v2alpha1",),
        "Cluster",
    ),
    CustomKind(
        "ExternalSecret",
        "externalsecrets.external-secrets.io",
        ("v1",),
        short_names=("es",),
        columns=_SYNC,
    ),
    CustomKind("SecretStore", "secretstores.external-secrets.io", ("v1",), columns=_READY),
    CustomKind(
        "ClusterSecretStore",
        "clustersecretstores.external-secrets.io",
        ("v1",),
        "Cluster",
        ("css",),
        _READY,
    ),
    CustomKind("Password", "passwords.generators.external-secrets.io", ("v1alpha1",)),
    CustomKind("IngressRoute", "ingressroutes.traefik.io", ("v1alpha1",)),
    CustomKind("HTTPRoute", "httproutes.gateway.networking.k8s.io", ("v1",)),
    CustomKind("Gateway", "gateways.gateway.networking.k8s.io", ("v1",)),
    CustomKind("Issuer", "issuers.cert-manager.io", ("v1",), columns=_READY),
    CustomKind("ClusterIssuer", "clusterissuers.cert-manager.io", ("v1",), "Cluster", (), _READY),
    CustomKind("Application", "applications.argoproj.io", ("v1alpha1",)),
    CustomKind("ServiceMonitor", "servicemonitors.monitoring.coreos.com", ("v1",)),
    CustomKind("PrometheusRule", "prometheusrules.monitoring.coreos.com", ("v1",)),
)


def definitions(folder: Path | None) -> list[dict[str, Any]]:
    """Returns the CRDs in the given folder, and a placeholder for each kind that it lacks."""
    found = [_placeholder(kind) for kind in KINDS] + (_read(folder) if folder else [])
    return list({crd["metadata"]["name"]: crd for crd in found}.values())


def unvalidated_kinds(installed: list[dict[str, Any]]) -> list[str]:
    """Returns the kinds for which the placeholder definition is installed."""
    return sorted(custom.kind for custom in KINDS if _placeholder(custom) in installed)


def _read(folder: Path) -> list[dict[str, Any]]:
    found = []
    for file in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")]):
        try:
            documents = list(yaml.load_all(file.read_bytes(), yaml.CSafeLoader))
        except (OSError, yaml.YAMLError) as error:
            raise BadInput(f"{file}: {error}") from error
        for document in documents:
            match document:
                case {"kind": "CustomResourceDefinition", "metadata": {"name": str()}}:
                    found.append(document)
    if not found:
        raise BadInput(f"{folder} holds no CustomResourceDefinition in a .yaml file")
    return found


def _placeholder(custom: CustomKind) -> dict[str, Any]:
    plural, group = custom.name.split(".", 1)
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": anything, "status": anything}}
    version = {
        "served": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": name, "type": "string", "jsonPath": path} for name, path in custom.columns
        ],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": custom.name,
            # Required of every group under k8s.io.
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
        },
        "spec": {
            "group": group,
            "scope": custom.scope,
            "names": {"kind": custom.kind, "plural": plural, "shortNames": custom.short_names},
            "versions": [
                version | {"name": name, "storage": name == custom.versions[0]}
                for name in custom.versions
            ],
        },
    }
