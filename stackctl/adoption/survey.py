"""Reads, once, everything that the plan of an adoption is made from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest, ObjectName, Workload, kinds
from agent_stack.policies.kube.pods.contents import target_name
from agent_stack.policies.kube.pods.references import pod_references

from ..changes.impact import listing
from ..errors import BadInput
from ..live import LiveStack
from ..live.cluster import CLAIM, DEPLOYMENT, SECRET, SERVICE, STATEFUL_SET, Cluster, Kind, NotFound
from ..project.resources import PulumiResource
from ..project.state import State

APPLICATION = Kind("argoproj.io/v1alpha1", "Application")
_LISTED = (
    CLAIM,
    DEPLOYMENT,
    STATEFUL_SET,
    Kind("apps/v1", "DaemonSet"),
    Kind("batch/v1", "CronJob"),
    Kind("v1", "ConfigMap"),
    SERVICE,
    Kind("v1", "ServiceAccount"),
    Kind("networking.k8s.io/v1", "Ingress"),
    Kind("networking.k8s.io/v1", "NetworkPolicy"),
    Kind("external-secrets.io/v1", "ExternalSecret"),
)
_IN_EVERY_NAMESPACE = {("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")}


@dataclass(frozen=True)
class Survey:
    """What the program declares, what the cluster runs, and what Pulumi's state has."""

    resources: list[PulumiResource]
    """The resources that the program registers."""
    live: Mapping[ObjectName, Manifest] = field(repr=False)
    """The stack's live objects, the others in their namespaces, and the Secrets they read."""
    applications: list[Manifest]
    """Argo CD's Applications."""
    recorded: Mapping[ObjectName, PulumiResource]
    """The objects that are in Pulumi's state already."""
    kubectl: Callable[..., str]
    """Builds a kubectl command line for the stack's cluster."""

    @cached_property
    def declared(self) -> dict[ObjectName, PulumiResource]:
        """The stack's objects, by name."""
        return {ObjectName.of(it.inputs): it for it in self.resources if it.is_kubernetes_object}

    @cached_property
    def present(self) -> dict[ObjectName, PulumiResource]:
        """The stack's objects that exist in the cluster."""
        return {subject: it for subject, it in self.declared.items() if subject in self.live}

    @cached_property
    def leftovers(self) -> list[ObjectName]:
        """The objects in the stack's namespaces that the stack does not declare."""
        return [
            it
            for it in sorted(self.live.keys() - self.declared.keys(), key=_by_namespace)
            if it.kind != kinds.SECRET and (it.kind, it.name) not in _IN_EVERY_NAMESPACE
        ]

    @cached_property
    def namespaces(self) -> set[str]:
        """The namespaces of the stack's workloads."""
        return _namespaces_of(it.inputs for it in self.declared.values())

    def section_of(self, subject: ObjectName) -> str:
        """Returns the object's section of the stack file, such as `ruflo`."""
        return self.declared[subject].section


def take_survey(stack: LiveStack, state: State) -> Survey:
    """Reads the cluster. A missing permission is an error, since what is unseen may be unsafe."""
    cluster, resolution = stack.cluster, stack.resolution
    unknown = [*dict(resolution.unresolved), *resolution.declared]
    if unknown:
        raise BadInput(
            "every object must be compared with the cluster first, and only a deploy can complete"
            f" {listing(unknown)}. Use plain values there, or leave that out until the rest is"
            " adopted"
        )
    resources, wanted = resolution.rendering.resources, resolution.rendering.objects
    found = list(filter(None, map(cluster.live, wanted)))
    secrets = {*_secrets_of(wanted), *_secrets_of(found)}
    found += filter(None, (cluster.get(SECRET, it.name, it.namespace) for it in secrets))
    for namespace in _namespaces_of(wanted):
        found += (obj for kind in _LISTED for obj in _list(cluster, kind, namespace))
    live = {ObjectName.of(obj): obj for obj in found}
    managed = {name: it for name, it in state.objects.items() if it.field_manager}
    return Survey(resources, live, _list(cluster, APPLICATION), managed, cluster.kubectl)


def _namespaces_of(objects: Iterable[Manifest]) -> set[str]:
    """Returns the namespaces of workloads only, since a route may lie in somebody else's."""
    return {kube.namespace_of(it) for it in objects if workload_of(it)}


def target_of(external_secret: Manifest) -> ObjectName:
    """Returns the name of the Secret that an ExternalSecret writes."""
    name = target_name(kube.as_resource(external_secret))
    return ObjectName(kinds.SECRET, kube.namespace_of(external_secret), name)


def _secrets_of(objects: Iterable[Manifest]) -> Iterator[ObjectName]:
    for obj in objects:
        if obj["kind"] == "ExternalSecret":
            yield target_of(obj)
        elif workload := workload_of(obj):
            names = (it.name for it in pod_references(workload) if it.kind == kinds.SECRET)
            yield from (ObjectName(kinds.SECRET, workload.stated_namespace, name) for name in names)


def workload_of(obj: Manifest) -> Workload | None:
    """Returns the object as a `Workload`, or None if it makes no pods."""
    resource = kube.as_resource(obj)
    return resource if isinstance(resource, Workload) else None


def _list(cluster: Cluster, kind: Kind, namespace: str | None = None) -> list[Manifest]:
    with suppress(NotFound):  # The cluster does not serve the kind.
        return cluster.list(kind, namespace)
    return []


def _by_namespace(subject: ObjectName) -> tuple[str, ...]:
    return subject.namespace or "", subject.kind, subject.name
