"""Checks what the cluster must offer before the stack can be deployed to it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from agent_stack.policies import kube
from agent_stack.policies.config import Config
from agent_stack.policies.kube import Field, Index, Manifest, ObjectName, Resource, Workload
from agent_stack.policies.kube.pods.placement import matching_nodes, untolerated

from ...live.cluster import NODE, STORAGE_CLASS, condition, is_ready
from ...live.fixes import amount
from ..check import Check, Findings, Snapshot, Stage, Symptom, fault, note
from ..snapshot import NAMESPACE
from ..stores import store_of, store_outage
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


def _grouped(
    objects: list[Manifest], label: Callable[[Manifest], str]
) -> Iterator[tuple[str, list[Manifest]]]:
    """Yields the objects with the same label as one subject. An empty label leaves one out."""
    for name in filter(None, dict.fromkeys(map(label, objects))):
        yield name, [it for it in objects if label(it) == name]


def _custom_apis(snapshot: Snapshot) -> Iterator[tuple[str, list[Manifest]]]:
    custom = [it for it in snapshot.objects() if "." in it["apiVersion"]]
    return _grouped(custom, lambda it: f"API {it['apiVersion']}")


def _api(objects: list[Manifest], snapshot: Snapshot) -> Findings:
    if unserved := [obj for obj in objects if not snapshot.is_served(obj)]:
        api = objects[0]["apiVersion"]
        group, kinds = api.partition("/")[0], sorted({obj["kind"] for obj in unserved})
        yield unmet(
            "failed",
            f"The cluster does not serve {', '.join(kinds)} in {api}.",
            note(f"Install {_INSTALLED_BY.get(group, 'its CRDs')}, or use a served version:"),
            snapshot.fixes.kubectl("api-resources", f"--api-group={group}"),
            explains=[Symptom("absent", kube.describe(obj)) for obj in unserved],
        )


def _external_namespaces(snapshot: Snapshot) -> list[tuple[str, ObjectName]]:
    used = sorted(set(map(kube.namespace_of, snapshot.objects())) - {""})
    names = (ObjectName("Namespace", None, each) for each in used)
    return [(str(name), name) for name in names if not snapshot.find_rendered(name)]


def _namespace(namespace: ObjectName, snapshot: Snapshot) -> Findings:
    if not snapshot.get(NAMESPACE, namespace.name):
        yield unmet(
            "failed",
            "The stack puts objects in this namespace and does not create it, but it is missing.",
            snapshot.fixes.kubectl("create", "namespace", namespace.name),
            explains=[Symptom("absent", str(namespace))],
        )


def missing_class(noun: str, wanted: str | None, offered: list[Manifest]) -> str:
    """Says that the wanted storage or ingress class, or a default, is missing. Empty if not."""
    names = list(map(kube.name_of, offered))
    default = f"{noun.replace(' ', '')}.kubernetes.io/is-default-class"
    has_default = any(kube.annotations_of(it).get(default) == "true" for it in offered)
    if wanted in names or (not wanted and has_default):
        return ""
    lack = f"{noun} {wanted}" if wanted else f"default {noun}"
    return f"The cluster has no {lack}. It has: {', '.join(names) or 'none'}."


def _classes(snapshot: Snapshot) -> Iterator[tuple[str, list[Manifest]]]:
    return _grouped(snapshot.objects("PersistentVolumeClaim"), _class_label)


def _class_label(claim: Manifest) -> str:
    return str(ObjectName("StorageClass", None, claim["spec"].get("storageClassName", "(default)")))


def _storage_class(claims: list[Manifest], snapshot: Snapshot) -> Findings:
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
            explains=[Symptom("unusable", kube.describe(claim)) for claim in unbound],
        )


def _stores(snapshot: Snapshot) -> Iterator[tuple[str, list[Manifest]]]:
    readers = snapshot.objects("ExternalSecret")
    return _grouped(readers, lambda it: kube.describe(store) if (store := store_of(it)) else "")


def _store(readers: list[Manifest], snapshot: Snapshot) -> Findings:
    store = cast(Manifest, store_of(readers[0]))
    live, rendered = snapshot.live(store), snapshot.find_rendered(ObjectName.of(store))
    if not live and not rendered:
        where = snapshot.fixes.where(readers[0], "secretStore.name")
        yield unmet(
            "failed",
            "The stack reads from this secret store and does not create it, but it is missing.",
            note(f"Deploy whatever manages the store, or correct its name {where}."),
            explains=[Symptom("unusable", kube.describe(store))],
        )
    elif live and not is_ready(live) and not any(map(snapshot.live, readers)):
        yield store_outage(live, snapshot)
    elif rendered and not live:
        yield from _store_login(rendered, snapshot)


def _store_login(store: Manifest, snapshot: Snapshot) -> Findings:
    auth = Resource(store)["spec"]["provider"]["infisical"]["auth"]["universalAuthCredentials"]
    name, namespace = (auth["clientId"][field].text() for field in ("name", "namespace"))
    if name and namespace and not snapshot.has_secret(name, namespace):
        create = ("-n", namespace, "create", "secret", "generic", name)
        files = (f"--from-file={auth[it]['key'].text()}" for it in ("clientId", "clientSecret"))
        yield unmet(
            "warning",
            "The secret store will sign in with this Secret, which is missing.",
            snapshot.make_namespace(namespace),
            snapshot.fixes.kubectl(*create, *files),
            about=str(ObjectName("Secret", namespace, name)),
        )


def _node(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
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
    where = snapshot.fixes.where(workload.rendered)
    yield unmet(
        "warning" if is_running else "failed",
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
    Check(ID, _stores, _store, "It exists, or the stack will create it."),
    Check(ID, workloads, _node, "A node fits its pin and its requests."),
)
