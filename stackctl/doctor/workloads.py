"""The stack's workloads and containers, each with the state of its pod in the cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from agent_stack.policies import kube
from agent_stack.policies.kube import Field, Manifest, ObjectName, Resource, Workload
from agent_stack.policies.kube.labels import pod_labels
from agent_stack.policies.kube.network.selection import pod_selector
from agent_stack.policies.kube.pods.claims import first_pods_claims
from agent_stack.policies.kube.pods.references import Reference, pod_references
from agent_stack.policies.kube.quantity import quantity

from ..live.applications import application_of, is_database, is_paperclip
from ..live.cluster import (
    CLAIM,
    POD,
    Executed,
    Forbidden,
    Refused,
    container_statuses,
    is_finished,
    is_ready,
)
from ..live.workloads import SERVERS, WORKLOADS, owned_pods
from .findings import Status, Symptom
from .snapshot import Inconclusive, Snapshot


def size(text: object) -> float:
    """Parses a Kubernetes quantity, such as `512Mi`."""
    return quantity(Field(text, (), {}))


def users(
    target: ObjectName, snapshot: Snapshot, *, deployed: bool = True
) -> Iterator[tuple[Manifest, Reference]]:
    """Yields each use of a Secret, ConfigMap or claim by the live, or the rendered, workloads."""
    for rendered in snapshot.objects(*WORKLOADS):
        if kube.namespace_of(rendered) != target.namespace:
            continue
        if obj := snapshot.live(rendered) if deployed else rendered:
            model = Workload(obj)
            own = (Reference(CLAIM.name, name, model) for name in first_pods_claims(model))
            for use in (*pod_references(model), *own):
                if (use.kind, use.name) == (target.kind, target.name):
                    yield obj, use


class LiveWorkload:
    """A rendered Deployment or StatefulSet, with its pods in the cluster."""

    def __init__(self, rendered: Manifest, snapshot: Snapshot) -> None:
        self.rendered, self.snapshot = rendered, snapshot
        self.label, self.namespace = kube.describe(rendered), kube.namespace_of(rendered)
        self.is_database = is_database(rendered, snapshot.rendering)
        self.is_paperclip = is_paperclip(rendered, snapshot.rendering)
        self.unstarted = Symptom("unstarted", self.label)
        application = application_of(rendered, snapshot.rendering)
        self.without_database = Symptom("without database", application)
        """The symptom of a database that is down. An application and its database share it."""
        self.database_outage = [self.without_database] if self.is_database else []
        """The symptom that the application has if this is its database and is down."""

    @cached_property
    def pods(self) -> list[Manifest]:
        """Its pods, newest first, including those that have ended."""
        live = self.snapshot.deployed(self.rendered)
        own = owned_pods(live, self.snapshot.all(POD, self.namespace))
        return sorted(own, key=lambda it: kube.metadata_of(it)["creationTimestamp"], reverse=True)

    @property
    def pod(self) -> Manifest | None:
        """The pod that should be running. During a rollout, it is the one not yet ready."""
        current = [it for it in self.pods if not is_finished(it)]
        return min(current, key=lambda it: (kube.is_terminating(it), is_ready(it)), default=None)

    @property
    def is_ready(self) -> bool:
        return any(is_ready(it) and not kube.is_terminating(it) for it in self.pods)

    @property
    def containers(self) -> list["Container"]:
        return [Container(self, name) for name in kube.containers_of(self.rendered)]

    @property
    def failing(self) -> list["Container"]:
        """The containers that have started and are not ready."""
        return [
            it for it in self.containers if it.is_down and (it.is_running or it.last_termination)
        ]

    @property
    def server(self) -> "Container":
        return Container(self, kube.main_container_of(self.rendered)["name"])

    @property
    def services(self) -> list[Manifest]:
        """The rendered Services that lead to its pods."""
        return list(filter(self.is_selected_by, self.snapshot.objects("Service")))

    def is_selected_by(self, service: Manifest) -> bool:
        """Returns whether a rendered or a live Service leads to its pods."""
        selector = pod_selector(Resource(service))
        is_near = kube.namespace_of(service) == self.namespace
        return is_near and bool(selector) and selector.matches(pod_labels(Workload(self.rendered)))


class Container:
    """A container in a workload's current pod. With no such pod, reading it ends the check."""

    def __init__(self, workload: LiveWorkload, name: str) -> None:
        self.workload, self.name, self.snapshot = workload, name, workload.snapshot
        self.label = f"{workload.label}, container {name}"
        self.unready = Symptom("unready", self.label)

    @property
    def pod(self) -> Manifest:
        if not (pod := self.workload.pod):
            raise Inconclusive
        return pod

    @property
    def spec(self) -> dict[str, Any]:
        return kube.containers_of(self.pod).get(self.name, {})

    @property
    def status(self) -> dict[str, Any]:
        return container_statuses(self.pod).get(self.name, {})

    def state(self, name: str) -> dict[str, Any] | None:
        """Returns the details of `waiting`, `running` or `terminated`, if that is its state."""
        state: dict[str, Any] | None = self.status.get("state", {}).get(name)
        return state

    @property
    def last_termination(self) -> dict[str, Any]:
        """The details of its latest termination, which are empty if it has never ended."""
        return self.state("terminated") or self.status.get("lastState", {}).get("terminated", {})

    @property
    def is_running(self) -> bool:
        return self.state("running") is not None

    @property
    def is_down(self) -> bool:
        return not self.status.get("ready")

    @property
    def severity(self) -> Status:
        return "failed" if self.is_down else "warning"

    @property
    def outage(self) -> list[Symptom]:
        """The symptoms that a fault of this container explains."""
        return [self.unready] if self.is_down else []

    @property
    def resources_setting(self) -> str | None:
        """The setting for its resources, within its workload's section. Most sidecars have none."""
        if self.name.endswith("-shell"):
            return "shell.resources"
        return "resources" if self.name == self.workload.server.name else None

    def variable(self, name: str) -> dict[str, Any]:
        """Returns its `env` entry of this name, or an empty mapping."""
        return next((it for it in self.spec.get("env", []) if it["name"] == name), {})

    def run(self, *command: str) -> Executed:
        """Runs a read-only command. If the container cannot, the check ends with no verdict."""
        with self._while_running():
            return self.snapshot.execute(self.pod, self.name, command)

    def recent_log(self, seconds: int) -> str:
        with self._while_running():
            return self.snapshot.log(self.pod, self.name, sinceSeconds=seconds)

    def last_log(self) -> str | Refused:
        """Returns the log of the run that ended last, or the cluster's refusal to give it."""
        previous = not self.state("terminated")
        try:
            return self.snapshot.log(self.pod, self.name, previous=previous)
        except Refused as refusal:
            return refusal

    def show_log(self) -> str:
        """Returns the kubectl command that prints its log, from before a restart if any."""
        previous = ["--previous"] if self.last_termination and not self.state("terminated") else []
        return self.snapshot.fixes.on(self.pod, "logs", "-c", self.name, *previous)

    def why_unready(self) -> str:
        probes = (self.snapshot.quote(it["message"]) for it in self.events("Unhealthy"))
        return f"the container {self.name} is not ready: {next(probes, 'no event says why')}"

    def events(self, *reasons: str) -> list[Manifest]:
        return [
            event
            for event in self.snapshot.events(self.pod, *reasons)
            if event["involvedObject"].get("fieldPath", "").endswith(f"{{{self.name}}}")
        ]

    @contextmanager
    def _while_running(self) -> Iterator[None]:
        """Ends the check, with no claim, if it is not running or its kubelet does not answer."""
        if not self.is_running:
            raise Inconclusive
        try:
            yield
        except Forbidden:
            raise
        except Refused:
            raise Inconclusive from None


def workloads(snapshot: Snapshot) -> Iterator[tuple[str, LiveWorkload]]:
    """Yields the Deployments and StatefulSets that the stack does not suspend, as subjects."""
    for name, rendered in snapshot.rendered(*SERVERS):
        if rendered["spec"].get("replicas") != 0:
            yield name, LiveWorkload(rendered, snapshot)


def workloads_where(
    test: Callable[[LiveWorkload], object],
) -> Callable[[Snapshot], Iterator[tuple[str, LiveWorkload]]]:
    """Returns a source of subjects that yields only the workloads which pass the test."""
    return lambda snapshot: ((name, it) for name, it in workloads(snapshot) if test(it))


def containers(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    """Yields every container of those workloads that should be running, as subjects."""
    return ((it.label, it) for _, workload in workloads(snapshot) for it in workload.containers)
