"""Builders for plain Kubernetes objects."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .outputs import TextInput, derive

Manifest = dict[str, Any]

# Read by the Pulumi provider.
SKIP_AWAIT = {"pulumi.com/skipAwait": "true"}
WAIT_FOR = "pulumi.com/waitFor"
TIMEOUT = "pulumi.com/timeoutSeconds"


def present(**fields: Any) -> Manifest:
    """Returns the fields that are neither None nor an empty collection."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [], ())}


def manifest(
    api_version: str,
    kind: str,
    name: str,
    namespace: str | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    annotations: Mapping[str, str] | None = None,
    **body: Any,
) -> Manifest:
    """Returns an object with this metadata. The other keywords become its top-level fields."""
    metadata = present(name=name, namespace=namespace, labels=labels, annotations=annotations)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def name_of(obj: Manifest) -> str:
    """Returns the object's `metadata.name`."""
    return str(obj["metadata"]["name"])


def target_of(obj: Manifest) -> str:
    """Returns `Kind/name`, which is how a patch names the object."""
    return f"{obj['kind']}/{name_of(obj)}"


def pod_template_of(obj: Manifest) -> Manifest | None:
    """Returns the `metadata` and `spec` of the pods that a built-in kind makes, if it makes any."""
    group = obj["apiVersion"].rpartition("/")[0]
    spec = obj.get("spec") if group in ("apps", "batch") else obj if not group else None
    if not isinstance(spec, dict):
        return None
    job = spec.get("jobTemplate", {}).get("spec", spec)
    template: Manifest = obj if obj["kind"] == "Pod" else job.get("template", {})
    return template if "spec" in template else None


def service_account(name: str, namespace: str) -> Manifest:
    """Returns a ServiceAccount whose token is not mounted."""
    return manifest("v1", "ServiceAccount", name, namespace, automountServiceAccountToken=False)


def variables(values: Mapping[str, TextInput]) -> list[Manifest]:
    """Returns `env` entries. Each `$` is doubled, or Kubernetes would expand `$(NAME)` and `$$`."""
    return [
        {"name": name, "value": derive(str.replace, value, "$", "$$")}
        for name, value in values.items()
    ]


def probe(
    action: Manifest, *, period: int, failures: int = 3, timeout: int = 5, delay: int | None = None
) -> Manifest:
    """Returns a probe that runs `action`. The times are in seconds."""
    return present(
        **action,
        initialDelaySeconds=delay,
        periodSeconds=period,
        timeoutSeconds=timeout,
        failureThreshold=failures,
    )


def checksum(content: Any) -> str:
    """Returns the SHA-256 of JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def script(name: str) -> str:
    """Returns the text of a file in `scripts/`."""
    return (Path(__file__).parents[1] / "scripts" / name).read_text(encoding="utf-8")
