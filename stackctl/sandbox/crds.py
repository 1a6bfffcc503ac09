"""The sandbox's CRDs: those from `--crds`, and placeholders that accept any spec for the rest."""

from pathlib import Path
from typing import Any, NamedTuple

from agent_stack.policies.kube import name_of

from ..errors import BadInput
from ..manifests import read_manifests
from .fixtures import manifest, plural_of


class CustomKind(NamedTuple):
    """A custom kind that the sandbox always serves. The first version is the stored one."""

    group: str
    versions: tuple[str, ...] = ("v1",)
    scope: str = "Namespaced"
    short_names: tuple[str, ...] = ()
    columns: tuple[tuple[str, str], ...] = ()


_CRD = "CustomResourceDefinition"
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

_EXTERNAL_SECRETS = "external-secrets.io"

KINDS = {
    "CiliumLoadBalancerIPPool": CustomKind(
        "cilium.io", ("v2", "v2alpha1"), "Cluster", ("ippools", "ippool"), _CONFLICT
    ),
    "CiliumL2AnnouncementPolicy": CustomKind("cilium.io", ("v2alpha1",), "Cluster"),
    "ExternalSecret": CustomKind(_EXTERNAL_SECRETS, short_names=("es",), columns=_SYNC),
    "SecretStore": CustomKind(_EXTERNAL_SECRETS, columns=_READY),
    "ClusterSecretStore": CustomKind(
        _EXTERNAL_SECRETS, scope="Cluster", short_names=("css",), columns=_READY
    ),
    "Password": CustomKind("generators.external-secrets.io", ("v1alpha1",)),
    "IngressRoute": CustomKind("traefik.io", ("v1alpha1",)),
    "Middleware": CustomKind("traefik.io", ("v1alpha1",)),
    "HTTPRoute": CustomKind("gateway.networking.k8s.io"),
    "Gateway": CustomKind("gateway.networking.k8s.io"),
    "Issuer": CustomKind("cert-manager.io", columns=_READY),
    "ClusterIssuer": CustomKind("cert-manager.io", scope="Cluster", columns=_READY),
    "Application": CustomKind("argoproj.io", ("v1alpha1",)),
    "ServiceMonitor": CustomKind("monitoring.coreos.com"),
    "PrometheusRule": CustomKind("monitoring.coreos.com"),
}


def definitions(folder: Path | None) -> list[dict[str, Any]]:
    """Returns the CRDs in the given folder, and a placeholder for each kind that it lacks."""
    found = [_placeholder(kind) for kind in KINDS] + (_read(folder) if folder else [])
    return list({name_of(crd): crd for crd in found}.values())


def unvalidated_kinds(installed: list[dict[str, Any]]) -> list[str]:
    """Returns the kinds for which the placeholder definition is installed."""
    return sorted(kind for kind in KINDS if _placeholder(kind) in installed)


def _read(folder: Path) -> list[dict[str, Any]]:
    read = read_manifests(sorted(map(str, [*folder.glob("*.yaml"), *folder.glob("*.yml")])))
    if read.problems:
        raise BadInput("\n".join(f"{it.file}:{it.line}: {it.message}" for it in read.problems))
    found = [it for it in read.objects if it["kind"] == _CRD and name_of(it)]
    if not found:
        raise BadInput(f"{folder} holds no CustomResourceDefinition in a .yaml file")
    return found


def _placeholder(kind: str) -> dict[str, Any]:
    custom, plural = KINDS[kind], plural_of(kind)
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
    spec = {
        "group": custom.group,
        "scope": custom.scope,
        "names": {"kind": kind, "plural": plural, "shortNames": custom.short_names},
        "versions": [
            version | {"name": name, "storage": name == custom.versions[0]}
            for name in custom.versions
        ],
    }
    # Required of every group under k8s.io.
    approval = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    metadata = {"name": f"{plural}.{custom.group}", "annotations": approval}
    return manifest("apiextensions.k8s.io/v1", _CRD, metadata, spec=spec)
