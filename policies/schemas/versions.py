"""Decides whether a cluster serves an API version and kind for which there is no schema."""

import re
from functools import cache, lru_cache

from ..findings import Level, Problem
from ..kube.lazy import lazy_pattern
from ..kube.resources import Resource
from . import built_in
from .nearest import misspelt_name

# A version that was removed after this release may still be served by the user's cluster.
_OLDEST_ASSUMED = 32
_PRERELEASE = lazy_pattern(r".*(?:alpha|beta)\d+")
_NO_SUCCESSOR = {"PodSecurityPolicy": "Remove it, and use Pod Security Admission."}
_ESO_KINDS = ("ExternalSecret", "ClusterExternalSecret", "SecretStore", "ClusterSecretStore")
# For each API version and kind, the release that dropped it and the version to use instead.
_DROPPED_BY_OPERATORS = {
    (f"external-secrets.io/{version}", kind): (release, "external-secrets.io/v1")
    for version, release in (
        ("v1alpha1", "External Secrets 0.16"),
        ("v1beta1", "External Secrets 0.17"),
    )
    for kind in _ESO_KINDS
}


def unserved(resource: Resource, api_version: str) -> Problem | None:
    """Returns a problem if a cluster would not serve this API version and kind, or may not."""
    kind = resource.kind

    def problem(level: Level, cause: str, fix: str, at: str = "apiVersion") -> Problem:
        return Problem(level, f"uses {api_version}, {cause}.", fix, resource[at])

    if dropped := _DROPPED_BY_OPERATORS.get((api_version, kind)):
        fix = f"Use {dropped[1]}, or describe the installed CRD under `existing`."
        return problem("warning", f"which {dropped[0]} and later do not serve", fix)
    if not _is_reserved(api_version) or kind.endswith("List"):
        return None
    if kind in _NO_SUCCESSOR:
        return problem("error", "and Kubernetes no longer has this kind", _NO_SUCCESSOR[kind])
    served = built_in.served()
    current = sorted((it for it in served if kind in served[it]), key=_maturity)
    fix = f"Use {current[-1]}, and check the fields against it." if current else "Remove it."
    if minor := built_in.removed_in(api_version, kind):
        level: Level = "error" if minor <= _OLDEST_ASSUMED else "warning"
        return problem(level, f"which Kubernetes 1.{minor} and later do not serve", fix)
    if current and not _may_be_newer(api_version, current[-1]):
        return problem("error", "under which Kubernetes does not serve this kind", fix)
    if not current and (meant := misspelt_name(kind, served.get(api_version, ()))):
        return problem("error", "which has no such kind", f"Did you mean {meant}?", "kind")
    cause = f"under which Kubernetes {built_in.newest_release()} does not serve this kind"
    return problem("warning", cause, fix if current else "Check the API version and the kind.")


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@lru_cache(maxsize=1024)
def _is_reserved(api_version: str) -> bool:
    """Returns whether the API group is one of Kubernetes' own, which no CRD can provide.

    A CRD's group has a dot in it. Text with unusual characters is a placeholder, or is encrypted.
    """
    if not re.fullmatch(r"[\w./-]+", api_version):
        return False
    group = _group(api_version)
    return "." not in group or group in _built_in_groups()


@cache
def _built_in_groups() -> set[str]:
    return set(map(_group, built_in.served()))


def _maturity(api_version: str) -> tuple[bool, str]:
    return not _PRERELEASE.fullmatch(api_version), api_version.rpartition("/")[2]


def _may_be_newer(api_version: str, current: str) -> bool:
    """Returns whether a later release could add this version. None adds a beta of a stable API."""
    version = re.fullmatch(r"v(\d+)(\w*)", api_version.rpartition("/")[2])
    if not version or _group(api_version) != _group(current):
        return False
    is_stable, latest = _maturity(current)
    return not is_stable or f"v{version[1]}" > latest
