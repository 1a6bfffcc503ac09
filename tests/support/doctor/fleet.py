"""Deploys many copies of a stack, and records what each fault changes, to combine faults."""

import json
from concurrent.futures import ThreadPoolExecutor

from stackctl.doctor.snapshot import ENDPOINT_SLICE, EVENT, NAMESPACE
from stackctl.live.cluster import NODE, POD, SECRET, STORAGE_CLASS, Executed, Kind
from tests.support.doctor.sites import PULUMI
from tests.support.sandbox import condition, wait_for

_WORKLOADS = ("Deployment", "StatefulSet")


def in_parallel(action, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(action, items))


def deploy(sites, cluster):
    """Applies every site's objects. Workloads come last, as they do under the engine."""

    def apply(is_due):
        objects = [obj for site in sites for obj in site.rendering.objects if is_due(obj)]
        in_parallel(lambda obj: cluster.apply(obj, manager=PULUMI), objects)
        return objects

    def wait_until_ready(kind, count):
        def ready():
            return sum(condition(it).get("status") == "True" for it in cluster.list(kind))

        wait_for(lambda: ready() == count, timeout=120)

    apply(lambda obj: "namespace" not in obj["metadata"])
    rest = apply(lambda obj: "namespace" in obj["metadata"] and obj["kind"] not in _WORKLOADS)
    for site in sites:
        if "ruflo" in site.rendering.stack_file.settings:
            keys = {"stringData": {"authorized_keys": "ssh-ed25519 AAAA"}}
            cluster.create(site.secret("ruflo-shell-ssh-keys") | keys)
    externals = [obj for obj in rest if obj["kind"] == "ExternalSecret"]
    wait_until_ready(Kind.of(externals[0]), len(externals))
    wait_until_ready(POD, len(apply(lambda obj: obj["kind"] in _WORKLOADS)))


def add_private_nodes(site):
    """Adds two tainted nodes, in a zone that is named after the site's tag."""
    model = site.node("mini-1")
    for name in f"a-{site.tag}", f"b-{site.tag}":
        labels = model["metadata"]["labels"] | {"kubernetes.io/hostname": name, "zone": site.tag}
        metadata = {"name": name, "labels": labels, "annotations": model["metadata"]["annotations"]}
        spec = {"taints": [{"key": site.tag, "effect": "NoSchedule"}]}
        site.cluster.create(model | {"metadata": metadata, "spec": spec})


def serve(kubelet, sites):
    by_tag = {site.tag: site for site in sites}

    def containers(call):
        return by_tag[call.namespace.rpartition("-")[2]].containers

    kubelet.on_log = lambda call: containers(call).log(call.container, call.previous)
    kubelet.on_exec = lambda call: containers(call).execute(call.container, call.command)


def everything(cluster, site):
    """Returns every object in the cluster of a kind that the doctor reads."""
    kinds = {Kind.of(obj) for obj in site.rendering.objects}
    kinds |= {POD, SECRET, EVENT, ENDPOINT_SLICE, NODE, NAMESPACE, STORAGE_CLASS}
    return [obj for listed in in_parallel(cluster.list, kinds) for obj in listed]


def parts_of(site, objects, like):
    """Returns a site's objects renamed as another's, in the groups that a fault replaces."""
    own = [
        it
        for it in objects
        if site.tag in it["metadata"].get("namespace", "") + it["metadata"]["name"]
    ]
    text = json.dumps(own).replace(site.tag, like.tag).replace(site.network, like.network)
    theirs = _checksums(like)
    for name, checksum in _checksums(site).items():
        text = text.replace(checksum, theirs[name])
    parts = {}
    for obj in json.loads(text):
        parts.setdefault(_part(obj), []).append(obj)
    return parts


def _checksums(site):
    return {
        obj["metadata"]["name"]: obj["spec"]["template"]["metadata"]["annotations"][
            "checksum/config"
        ]
        for obj in site.rendering.objects
        if obj["kind"] == "Deployment"
    }


def _part(obj):
    metadata = obj["metadata"]
    labels = metadata.get("labels", {})
    if obj["kind"] == "Pod":
        return "Pods", labels.get("app.kubernetes.io/instance") or labels["app.kubernetes.io/name"]
    if obj["kind"] == "EndpointSlice":
        return "Endpoints", labels["kubernetes.io/service-name"]
    return obj["kind"], metadata["uid"] if obj["kind"] == "Event" else metadata["name"]


def changes(before, after):
    def versions(objects):
        return sorted(it["metadata"]["resourceVersion"] for it in objects)

    return {
        part: after.get(part, [])
        for part in before.keys() | after.keys()
        if versions(before.get(part, [])) != versions(after.get(part, []))
    }


class Recorded:
    """Answers as a cluster would, from objects that were read from one."""

    def __init__(self, objects, containers):
        self._objects, self._containers = objects, containers

    def live(self, obj):
        return self.get(Kind.of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace"))

    def is_namespaced(self, kind):
        return not kind.name.startswith("Cluster")

    def list(self, kind, namespace=None):
        return [
            obj
            for obj in self._objects
            if obj["kind"] == kind.name and namespace in (None, obj["metadata"].get("namespace"))
        ]

    def get(self, kind, name, namespace=None):
        return next(
            (it for it in self.list(kind, namespace) if it["metadata"]["name"] == name), None
        )

    def log(self, pod, container, previous=False, **limits):
        return self._containers.log(container, previous)

    def execute(self, pod, container, command, timeout):
        return Executed(*self._containers.execute(container, command))
