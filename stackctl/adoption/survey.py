"""Everything that an adoption is judged by, read once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import ObjectName
from agent_stack.policies.kube.pods.references import pod_references
from agent_stack.policies.kube.resources import Workload, as_resource

from ..changes.edits import secret_name
from ..live.cluster import CLAIM, DEPLOYMENT, SECRET, SERVICE, STATEFUL_SET, Cluster, Kind, NotFound
from ..project.resources import PulumiResource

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
    resources: list[PulumiResource]
    """What the program registers."""
    live: Mapping[ObjectName, Manifest] = field(repr=False)
    """The stack's objects, their neighbours, and the Secrets that either reads."""
    applications: list[Manifest]
    """Argo CD's."""
    recorded: Mapping[ObjectName, PulumiResource]
    kubectl: Callable[..., str]

    @cached_property
    def declared(self) -> dict[ObjectName, PulumiResource]:
        return {subject_of(it.inputs): it for it in self.resources if it.is_kubernetes_object}

    @cached_property
    def present(self) -> dict[ObjectName, PulumiResource]:
        """What is declared, and exists."""
        return {subject: it for subject, it in self.declared.items() if subject in self.live}

    @cached_property
    def leftovers(self) -> list[ObjectName]:
        """What exists, and is not declared."""
        return [
            it
            for it in sorted(self.live.keys() - self.declared.keys(), key=_by_namespace)
            if it.kind != kinds.SECRET and (it.kind, it.name) not in _IN_EVERY_NAMESPACE
        ]

    @cached_property
    def namespaces(self) -> set[str]:
        return _namespaces_of(it.inputs for it in self.declared.values())

    def section_of(self, subject: ObjectName) -> str:
        """The application's section of the stack file, such as `ruflo`."""
        return self.components_of(subject)[0].lower()

    def components_of(self, subject: ObjectName) -> list[str]:
        return self.declared[subject].components


def take_survey(
    cluster: Cluster, resources: list[PulumiResource], recorded: Mapping[ObjectName, PulumiResource]
) -> Survey:
    """A missing permission is an error: what cannot be seen cannot be judged safe."""
    wanted = [it.inputs for it in resources if it.is_kubernetes_object]
    found = list(filter(None, map(cluster.live, wanted)))
    secrets = {*_secrets_of(wanted), *_secrets_of(found)}
    found += filter(None, (cluster.get(SECRET, it.name, it.namespace) for it in secrets))
    for namespace in _namespaces_of(wanted):
        found += (obj for kind in _LISTED for obj in _list(cluster, kind, namespace))
    live = {subject_of(obj): obj for obj in found}
    managed = {name: it for name, it in recorded.items() if it.field_manager}
    return Survey(resources, live, _list(cluster, APPLICATION), managed, cluster.kubectl)


def subject_of(obj: Manifest) -> ObjectName:
    return ObjectName(obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])


def _namespaces_of(objects: Iterable[Manifest]) -> set[str]:
    """Those that hold workloads. A route may lie in one that is somebody else's."""
    return {it["metadata"]["namespace"] for it in objects if workload_of(it)}


def target_of(external_secret: Manifest) -> ObjectName:
    name = secret_name(as_resource(external_secret, ""))
    return ObjectName(kinds.SECRET, external_secret["metadata"]["namespace"], name)


def _secrets_of(objects: Iterable[Manifest]) -> Iterator[ObjectName]:
    for obj in objects:
        if obj["kind"] == "ExternalSecret":
            yield target_of(obj)
        elif workload := workload_of(obj):
            names = (it.name for it in pod_references(workload) if it.kind == kinds.SECRET)
            yield from (ObjectName(kinds.SECRET, workload.stated_namespace, name) for name in names)


def workload_of(obj: Manifest) -> Workload | None:
    resource = as_resource(obj, "")
    return resource if isinstance(resource, Workload) else None


def _list(cluster: Cluster, kind: Kind, namespace: str | None = None) -> list[Manifest]:
    with suppress(NotFound):  # The cluster does not serve the kind.
        return cluster.list(kind, namespace)
    return []


def _by_namespace(subject: ObjectName) -> tuple[str, ...]:
    return subject.namespace or "", subject.kind, subject.name
