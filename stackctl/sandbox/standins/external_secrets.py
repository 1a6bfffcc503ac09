"""The External Secrets stand-in. It contacts no store, and makes up a value for each remote key."""

import base64
import hashlib
import hmac
import json
import secrets

from ..runner.node import Object, now
from . import MISSING_KEYS, STORE_DOWN, STORE_REVISION, secret_values
from .cluster import ClusterCache, annotations
from .secret_values import SyncError

_SEED = secrets.token_bytes(32)
_DATA_HASH = "reconcile.external-secrets.io/data-hash"


class _OwnedByAnother(SyncError):
    """The target Secret is owned by another ExternalSecret."""


def reconcile(cluster: ClusterCache) -> None:
    cluster.each("ClusterSecretStore", _validate_store)
    cluster.each("SecretStore", _validate_store)
    cluster.each("ExternalSecret", _sync)


def _validate_store(cluster: ClusterCache, store: Object) -> None:
    is_up = not annotations(store).get(STORE_DOWN)
    reason = "Valid" if is_up else "InvalidProviderConfig"
    message = "store validated" if is_up else "unable to validate store"
    cluster.set_condition(store, "Ready", is_up, reason, message, capabilities="ReadOnly")


def _sync(cluster: ClusterCache, external: Object) -> None:
    if "deletionTimestamp" in external["metadata"]:
        return
    spec, status = external["spec"], external.get("status", {})
    target = spec.get("target", {})
    name = target.get("name", external["metadata"]["name"])
    secret = cluster.get("Secret", name, external["metadata"]["namespace"])
    once = spec.get("refreshPolicy") == "CreatedOnce"
    # With creationPolicy Orphan, the real controller does not notice an edited or deleted Secret.
    is_intact = secret and annotations(secret).get(_DATA_HASH) == _hash(secret.get("data", {}))
    lost = not is_intact and target.get("creationPolicy", "Owner") == "Owner"
    synced, version = status.get("syncedResourceVersion"), _version(external)
    if once and synced and not lost:
        return
    message = "could not get secret data from provider"
    try:
        values = _fetch(cluster, external)
        message = "could not update secret"
        data = secret_values.render(target.get("template", {}), values)
        healthy = any(c["status"] == "True" for c in status.get("conditions", []))
        if healthy and synced == version and not lost:
            return
        _write(cluster, external, name, secret, data)
    except SyncError as error:
        cluster.warn(external, "external-secrets", "UpdateFailed", str(error))
        if isinstance(error, _OwnedByAnother):
            message = "target is owned by another ExternalSecret"
        cluster.set_condition(external, "Ready", False, "SecretSyncedError", message)
        return
    record = {"binding": {"name": name}, "refreshTime": now(), "syncedResourceVersion": version}
    cluster.set_condition(external, "Ready", True, "SecretSynced", "secret synced", **record)


def _version(external: Object) -> str:
    """Returns a version that changes with the spec, a label or an annotation, like `force-sync`."""
    metadata = external["metadata"]
    marks = [metadata.get("labels"), metadata.get("annotations")]
    return f"{metadata['generation']}-{_hash(marks)}"


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def _fetch(cluster: ClusterCache, external: Object) -> dict[str, str]:
    values = {}
    for source in external["spec"].get("dataFrom", []):
        generator = source.get("sourceRef", {}).get("generatorRef", {})
        if generator.get("kind") != "Password":
            raise SyncError("the sandbox supports dataFrom with a Password generator only")
        password = cluster.get("Password", generator["name"], external["metadata"]["namespace"])
        if password is None:
            raise SyncError(f'unable to get generator: Password "{generator["name"]}" not found')
        for key, value in secret_values.passwords(password.get("spec", {})).items():
            values[secret_values.rewrite(key, source.get("rewrite", []))] = value
    for entry in external["spec"].get("data", []):
        values[entry["secretKey"]] = _remote_value(cluster, external, entry)
    return values


def _remote_value(cluster: ClusterCache, external: Object, entry: Object) -> str:
    ref = entry.get("sourceRef", {}).get("storeRef") or external["spec"].get("secretStoreRef", {})
    kind, name = ref.get("kind", "SecretStore"), ref.get("name", "")
    store = cluster.get(kind, name, external["metadata"]["namespace"])
    if store is None:
        raise SyncError(f'could not get {kind} "{name}": not found')
    faults, key = annotations(store), entry["remoteRef"]["key"]
    if faults.get(STORE_DOWN):
        raise SyncError(f'{kind} "{name}" is not ready')
    if key in faults.get(MISSING_KEYS, "").split(","):
        raise SyncError(f"error processing spec.data (key: {key}), err: Secret does not exist")
    identity = [name, key, entry["remoteRef"].get("property"), faults.get(STORE_REVISION)]
    return "sandbox-" + hmac.digest(_SEED, json.dumps(identity).encode(), "sha256").hex()[:40]


def _write(
    cluster: ClusterCache, external: Object, name: str, secret: Object | None, data: dict[str, str]
) -> None:
    target = external["spec"].get("target", {})
    template, policy = target.get("template", {}), target.get("creationPolicy", "Owner")
    if policy not in ("Owner", "Orphan"):
        raise SyncError(f"the sandbox does not support creationPolicy {policy}")
    uid = external["metadata"]["uid"]
    owners = secret["metadata"].get("ownerReferences", []) if secret else []
    others = [owner for owner in owners if owner["uid"] != uid]
    if policy == "Owner" and any(owner.get("controller") for owner in others):
        raise _OwnedByAnother(f'the Secret "{name}" is owned by another controller')
    owner = {
        "apiVersion": "external-secrets.io/v1",
        "kind": "ExternalSecret",
        "name": external["metadata"]["name"],
        "uid": uid,
        "controller": True,
    }
    metadata = template.get("metadata", {}) | {
        "name": name,
        "namespace": external["metadata"]["namespace"],
        "ownerReferences": [*others, owner] if policy == "Owner" else others,
    }
    if not template and (request := annotations(external).get("force-sync")):
        # The real controller copies every annotation, so a forced sync always writes the Secret.
        metadata["annotations"] = {"force-sync": request}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    kept = secret.get("data", {}) if secret and target.get("immutable") else encoded
    metadata["annotations"] = metadata.get("annotations", {}) | {_DATA_HASH: _hash(kept)}
    body: Object = {"metadata": metadata} | ({"immutable": True} if target.get("immutable") else {})
    if secret is None:
        cluster.create("Secret", body | {"type": template.get("type", "Opaque"), "data": encoded})
    elif target.get("immutable"):
        cluster.patch(secret, body)
    else:
        cluster.patch(secret, body | {"data": dict.fromkeys(secret.get("data", {})) | encoded})
