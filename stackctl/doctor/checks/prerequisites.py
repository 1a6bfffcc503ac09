"""Checks what the cluster must offer before the stack can be deployed to it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from agent_stack.policies.config import Config
from agent_stack.policies.kube.fields import Field, Manifest
from agent_stack.policies.kube.index import Index
from agent_stack.policies.kube.objects import (
    ObjectName,
    annotations_of,
    describe,
    name_of,
    namespace_of,
)
from agent_stack.policies.kube.pods.placement import matching_nodes, untolerated
from agent_stack.policies.kube.resources import Resource, Workload

from ...live.cluster import SECRET, NotFound, condition, is_ready
from ...live.fixes import amount, note
from ..findings import Check, Finding, Stage, Status, Symptom, fault
from ..questions import Listing, Lookup
from ..snapshot import NAMESPACE, NODE, STORAGE_CLASS, Snapshot
from ..stores import Store, stores
from ..workloads import LiveWorkload, size, workloads

ID = "prerequisites"
OLDEST_EXTERNAL_SECRETS = "0.19.2"
unmet = partial(fault, stage=Stage.CLUSTER)
"""Builds a finding about a prerequisite that the cluster lacks."""
_INSTALLED_BY = {
    "cilium.io": "Cilium",
    "external-secrets.io": f"External Secrets {OLDEST_EXTERNAL_SECRETS} or newer",
    "generators.external-secrets.io": f"External Secrets {OLDEST_EXTERNAL_SECRETS} or newer",
    "traefik.io": "Traefik's CRDs",
    "gateway.networking.k8s.io": "the Gateway API's CRDs",
    "monitoring.coreos.com": "the Prometheus Operator's CRDs",
}


def _custom_apis(snapshot: Snapshot) -> Iterator[tuple[str, list[Manifest]]]:
    by_api: dict[str, list[Manifest]] = {}
    for obj in snapshot.objects():
        if "." in obj["apiVersion"]:
            by_api.setdefault(obj["apiVersion"], []).append(obj)
    return ((f"API {api}", objects) for api, objects in by_api.items())


def _api(objects: list[Manifest], snapshot: Snapshot) -> Iterator[Finding]:
    unserved = []
    for obj in objects:
        try:
            snapshot.ask(Listing.of(obj))
        except NotFound:
            unserved.append(obj)
    if unserved:
        api = objects[0]["apiVersion"]
        group, kinds = api.partition("/")[0], sorted({obj["kind"] for obj in unserved})
        yield unmet(
            "failed",
            f"The cluster does not serve {', '.join(kinds)} in {api}.",
            note(f"Install {_INSTALLED_BY.get(group, 'its CRDs')}, or use a served version:"),
            snapshot.fixes.kubectl("api-resources", f"--api-group={group}"),
            explains=[Symptom("absent", describe(obj)) for obj in unserved],
        )


def _external_namespaces(snapshot: Snapshot) -> list[tuple[str, ObjectName]]:
    used = sorted(set(map(namespace_of, snapshot.objects())) - {""})
    names = (ObjectName("Namespace", None, each) for each in used)
    return [(str(name), name) for name in names if not snapshot.find_rendered(name)]


def _namespace(namespace: ObjectName, snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.get(NAMESPACE, namespace.name):
        yield unmet(
            "failed",
            "The stack puts objects in this namespace and does not create it, but it is missing.",
            snapshot.fixes.kubectl("create", "namespace", namespace.name),
            explains=[Symptom("absent", str(namespace))],
        )


def missing_class(noun: str, wanted: str | None, offered: list[Manifest]) -> str:
    """Says that the wanted storage or ingress class, or a default, is missing. Empty if not."""
    names = list(map(name_of, offered))
    default = f"{noun.replace(' ', '')}.kubernetes.io/is-default-class"
    has_default = any(annotations_of(it).get(default) == "true" for it in offered)
    if wanted in names or (not wanted and has_default):
        return ""
    lack = f"{noun} {wanted}" if wanted else f"default {noun}"
    return f"The cluster has no {lack}. It has: {', '.join(names) or 'none'}."


def _classes(snapshot: Snapshot) -> Iterator[tuple[str, list[Manifest]]]:
    by_class: dict[str, list[Manifest]] = {}
    for claim in snapshot.objects("PersistentVolumeClaim"):
        by_class.setdefault(_class_label(claim), []).append(claim)
    return iter(by_class.items())


def _class_label(claim: Manifest) -> str:
    return str(ObjectName("StorageClass", None, claim["spec"].get("storageClassName", "(default)")))


def _storage_class(claims: list[Manifest], snapshot: Snapshot) -> Iterator[Finding]:
    wanted = claims[0]["spec"].get("storageClassName")
    if not (lack := missing_class("storage class", wanted, snapshot.all(STORAGE_CLASS))):
        return
    if unbound := [it for it in claims if not (snapshot.live(it) or it)["spec"].get("volumeName")]:
        where = snapshot.fixes.where(claims[0], "cluster.storageClass")
        yield unmet(
            "failed",
            lack,
            note(f"Install it, or name one of these classes {where}:"),
            snapshot.fixes.kubectl("get", "storageclasses"),
            explains=[Symptom("unusable", describe(claim)) for claim in unbound],
        )


def _store(store: Store, snapshot: Snapshot) -> Iterator[Finding]:
    live, rendered = store.live(snapshot), snapshot.find_rendered(store.object_name)
    if not live and not rendered:
        reader = next(it for it in snapshot.objects("ExternalSecret") if Store.of(it) == store)
        where = snapshot.fixes.where(reader, "secretStore.name")
        yield unmet(
            "failed",
            "The stack reads from this secret store and does not create it, but it is missing.",
            note(f"Deploy whatever manages the store, or correct its name {where}."),
            explains=[Symptom("unusable", store.label)],
        )
    elif live and not is_ready(live) and not store.has_readers(snapshot):
        yield unmet("failed", *store.outage(live, snapshot))
    elif rendered and not live:
        yield from _store_login(rendered, snapshot)


def _store_login(store: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    auth = Resource(store, "")["spec"]["provider"]["infisical"]["auth"]["universalAuthCredentials"]
    name, namespace = (auth["clientId"][field].text() for field in ("name", "namespace"))
    if name and namespace and not snapshot.ask(Lookup(SECRET, name, namespace)):
        create = ("-n", namespace, "create", "secret", "generic", name)
        files = (f"--from-file={auth[it]['key'].text()}" for it in ("clientId", "clientSecret"))
        yield unmet(
            "warning",
            "The secret store will sign in with this Secret, which is missing.",
            snapshot.make_namespace(namespace),
            snapshot.fixes.kubectl(*create, *files),
            about=str(ObjectName("Secret", namespace, name)),
        )


def _node(workload: LiveWorkload, snapshot: Snapshot) -> Iterator[Finding]:
    index = Index(Config())
    for node in snapshot.all(NODE):
        index.add(node)
    pod = Workload(workload.rendered, "default").pod
    obstacles = {it.name: _obstacle(pod, it) for it in matching_nodes(pod, index)}
    if not all(obstacles.values()):
        return
    listed = "; ".join(f"{name} {obstacle}" for name, obstacle in obstacles.items())
    pin = ", ".join(f"{key}={value}" for key, value in pod["nodeSelector"].mapping().items())
    mismatch = f"none matches {pin or 'its node affinity'}"
    is_running = bool(snapshot.live(workload.rendered)) and workload.is_ready
    status: Status = "warning" if is_running else "failed"
    where = snapshot.fixes.where(workload.rendered)
    yield unmet(
        status,
        f"No node can take its pod: {listed or mismatch}.",
        note(f"Repair the node, or change its nodeSelector or resources {where}."),
        snapshot.fixes.kubectl("get", "nodes", "--show-labels"),
        explains=[] if is_running else [workload.unstarted],
    )


def _obstacle(pod: Field, node: Resource) -> str:
    """Returns a clause that says why the node cannot take the pod, or an empty string."""
    if not is_ready(node.value):
        return f"is not Ready ({condition(node.value).get('reason', 'no reason given')})"
    if node["spec"]["unschedulable"].flag():
        return "is cordoned"
    if taints := untolerated(pod, node):
        return f"has the taint {taints[0].key}"
    for resource, show in ("memory", amount), ("cpu", "{:g} CPU".format):
        asked = sum(_request(container, resource) for container in pod["containers"].value)
        room = size(node["status"]["allocatable"].mapping().get(resource, 0))
        if asked > room:
            return f"has {show(room)} for a request of {show(asked)}"
    return ""


def _request(container: Manifest, resource: str) -> float:
    """Returns a container's request, which defaults to its limit."""
    given = container.get("resources", {})
    return size((given.get("limits", {}) | given.get("requests", {})).get(resource, 0))


CHECKS: tuple[Check[Any], ...] = (
    Check(ID, _custom_apis, _api, "The cluster serves it."),
    Check(ID, _external_namespaces, _namespace, "It exists."),
    Check(ID, _classes, _storage_class, "Every claim is bound, or its class exists."),
    Check(ID, stores, _store, "It exists, or the stack will create it."),
    Check(ID, workloads, _node, "A node fits its pin and its requests."),
)
