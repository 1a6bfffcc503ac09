"""The stand-ins' view of the cluster: plain objects, kept current by watches."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lightkube import ApiError, Client, KubeConfig
from lightkube.generic_resource import create_global_resource, create_namespaced_resource
from lightkube.types import PatchType

from ..fixtures import plural_of
from ..runner.node import Object, now
from . import LEAVE_ALONE

log = logging.getLogger(__name__)

_CORE_KINDS = ("ConfigMap", "Event", "PersistentVolumeClaim", "Pod", "Secret", "Service")
_NAMESPACED = dict.fromkeys(_CORE_KINDS, "v1") | {
    "ExternalSecret": "external-secrets.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "Password": "generators.external-secrets.io/v1alpha1",
    "SecretStore": "external-secrets.io/v1",
}
_API_VERSIONS = _NAMESPACED | {
    "CiliumLoadBalancerIPPool": "cilium.io/v2alpha1",
    "ClusterSecretStore": "external-secrets.io/v1",
    "Node": "v1",
    "PersistentVolume": "v1",
    "StorageClass": "storage.k8s.io/v1",
    "VolumeAttachment": "storage.k8s.io/v1",
}
WATCHED = sorted(_API_VERSIONS.keys() - {"Event"})


class ClusterCache:
    """A cache of every watched object, like an informer's, with the writes that stand-ins make."""

    def __init__(self, kubeconfig: Path) -> None:
        config = KubeConfig.from_file(kubeconfig).get(context_name="sandbox")
        self._client = Client(config, field_manager="sandbox", trust_env=False)
        self._resources = {kind: _resource_class(kind) for kind in _API_VERSIONS}
        self._objects: dict[str, dict[tuple[str | None, str], Object]] = {}
        self._warned: set[tuple[str, str]] = set()
        # Held for a whole pass of the stand-ins, so that each pass sees one state.
        self.lock = threading.RLock()
        self.changed = threading.Event()

    def follow(self) -> None:
        """Starts the watches, and returns once every kind has been listed."""
        for kind in WATCHED:
            threading.Thread(target=self._follow, args=(kind,), daemon=True).start()
        while len(self._objects) < len(WATCHED):
            time.sleep(0.05)

    def _follow(self, kind: str) -> None:
        resource, scope = self._resources[kind], "*" if kind in _NAMESPACED else None
        while True:
            try:
                listing = self._client.list(resource, namespace=scope)
                present = {_key(item): dict(item, kind=kind) for item in listing}
                with self.lock:
                    self._objects[kind] = present
                self.changed.set()
                since = listing.resourceVersion
                for change, item in self._client.watch(
                    resource, namespace=scope, resource_version=since
                ):
                    self._remember(kind, item, deleted=change == "DELETED")
                    self.changed.set()
            except Exception as error:  # Whatever broke the watch, listing again recovers.
                if _is_not_found(error):  # The kind's CRD was deleted, and may come back.
                    with self.lock:
                        self._objects[kind] = {}
                else:
                    log.warning("watching %s: %s", kind, error)
                time.sleep(0.5)

    def _remember(self, kind: str, item: Any, deleted: bool = False) -> None:
        with self.lock:
            known = self._objects[kind].get(_key(item))
            if known and _version(known) > _version(item):
                return
            if deleted:
                self._objects[kind].pop(_key(item), None)
            else:
                self._objects[kind][_key(item)] = dict(item, kind=kind)

    def all(self, kind: str) -> list[Object]:
        """Returns every object of a kind, oldest first."""
        return sorted(
            self._objects[kind].values(), key=lambda o: o["metadata"]["creationTimestamp"]
        )

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        return self._objects[kind].get((namespace if kind in _NAMESPACED else None, name))

    def each(self, kind: str, handle: Callable[["ClusterCache", Object], None]) -> None:
        """Calls `handle` on each object of a kind, oldest first. A failure is only logged."""
        for item in self.all(kind):
            if annotations(item).get(LEAVE_ALONE) and "deletionTimestamp" not in item["metadata"]:
                continue
            try:
                handle(self, item)
            except ApiError as error:
                # After a conflict or a deletion, the watch delivers a change that starts a pass.
                if error.status.code not in (404, 409):
                    log.warning("%s %s: %s", kind, _key(item), error)
                    threading.Timer(1, self.changed.set).start()
            except Exception:
                log.exception("%s %s", kind, _key(item))

    def create(self, kind: str, body: Object) -> None:
        created = self._client.create(self._resources[kind](body))
        if kind in WATCHED:
            self._remember(kind, created)

    def patch(self, item: Object, changes: Object, status: bool = False) -> None:
        """Merges changes into an object, unless it has changed since it was read."""
        resource = self._resources[item["kind"]]
        namespace, name = _key(item)
        seen = {"resourceVersion": item["metadata"]["resourceVersion"]}
        patched = self._client.patch(
            resource.Status if status else resource,
            name,
            changes | {"metadata": changes.get("metadata", {}) | seen},
            namespace=namespace,
            patch_type=PatchType.MERGE,
        )
        self._remember(item["kind"], patched)

    def set_status(self, item: Object, **fields: Any) -> None:
        """Patches an object's status, if any of the fields differs."""
        if any(item.get("status", {}).get(name) != value for name, value in fields.items()):
            self.patch(item, {"status": fields}, status=True)

    def set_condition(
        self, item: Object, name: str, status: bool, reason: str, message: str, **fields: Any
    ) -> None:
        """Sets one of an object's conditions, and any other fields of its status."""
        condition = {"type": name, "status": status, "reason": reason, "message": message}
        self.set_status(item, conditions=conditions(item, condition), **fields)

    def delete(self, item: Object) -> None:
        """Deletes the object at once, but never a later one that has taken its name."""
        namespace, name = _key(item)
        options = {"gracePeriodSeconds": 0, "uid": item["metadata"]["uid"]}
        # The stand-ins' one use of lightkube's private API: its `delete` takes no precondition.
        self._client._client.request(
            "delete", self._resources[item["kind"]], name=name, namespace=namespace, params=options
        )

    def warn(self, item: Object, source: str, reason: str, message: str, part: str = "") -> None:
        """Records a Warning event, once for each object and message. `part` names a container."""
        namespace, name = _key(item)
        uid = item["metadata"]["uid"]
        if (uid, message) in self._warned:
            return
        self._warned.add((uid, message))
        subject = {"kind": item["kind"], "namespace": namespace, "name": name, "uid": uid}
        event = {
            "metadata": {"generateName": f"{name}.event-", "namespace": namespace},
            "involvedObject": subject | {"fieldPath": part},
            "source": {"component": source},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": now(),
            "lastTimestamp": now(),
        }
        self.create("Event", event)


def annotations(item: Object) -> dict[str, str]:
    return dict(item["metadata"].get("annotations", {}))


def conditions(item: Object, *wanted: Object) -> list[Object]:
    """Returns an object's conditions with the wanted ones merged in.

    A condition's `lastTransitionTime` changes only when its status does.
    """
    merged = {old["type"]: old for old in item.get("status", {}).get("conditions", [])}
    for new in wanted:
        status = str(new["status"])
        old = merged.get(new["type"], {})
        since = old.get("lastTransitionTime") if old.get("status") == status else None
        new = new | {"status": status, "lastTransitionTime": since or now()}
        if {field: value for field, value in old.items() if value is not None} != new:
            merged[new["type"]] = new
    return list(merged.values())


def _is_not_found(error: Exception) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) == 404


def _resource_class(kind: str) -> Any:
    group, _, version = _API_VERSIONS[kind].rpartition("/")
    create = create_namespaced_resource if kind in _NAMESPACED else create_global_resource
    return create(group, version, kind, plural_of(kind))


def _key(item: Any) -> tuple[str | None, str]:
    return item["metadata"].get("namespace"), item["metadata"]["name"]


def _version(item: Any) -> int:
    return int(item["metadata"]["resourceVersion"])
