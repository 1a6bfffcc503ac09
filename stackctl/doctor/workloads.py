"""A rendered workload or container, with what became of it in the cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent_stack.policies.kube import resources
from agent_stack.policies.kube.fields import Field, Manifest
from agent_stack.policies.kube.objects import describe
from agent_stack.policies.kube.pods.references import Reference, pod_references
from agent_stack.policies.kube.quantity import quantity

from ..live.cluster import POD, Executed, Refused, container_statuses, is_finished, is_ready
from .findings import Status, Symptom
from .questions import Exec, Log
from .snapshot import Inconclusive, Snapshot, moment


def size(text: object) -> float:
    return quantity(Field(text, (), {}))


def has_labels(obj: Manifest, labels: dict[str, str]) -> bool:
    return bool(labels.items() <= obj["metadata"].get("labels", {}).items())


def references(obj: Manifest) -> list[Reference]:
    return pod_references(resources.Workload(obj, "default"))


def users(
    kind: str, name: str, namespace: str, snapshot: Snapshot
) -> list[tuple[Manifest, Reference]]:
    """The deployed workloads that name a Secret, a ConfigMap or a claim."""
    return [
        (live, reference)
        for _, rendered in snapshot.rendered("Deployment", "StatefulSet", "CronJob")
        if rendered["metadata"]["namespace"] == namespace and (live := snapshot.live(rendered))
        for reference in (*references(live), *_templated_claims(live))
        if (reference.kind, reference.name) == (kind, name)
    ]


def _templated_claims(obj: Manifest) -> Iterator[Reference]:
    for template in obj["spec"].get("volumeClaimTemplates", []):
        name = f"{template['metadata']['name']}-{obj['metadata']['name']}-0"
        yield Reference("PersistentVolumeClaim", name, Field(template, (), obj))


@dataclass(frozen=True)
class LiveWorkload:
    rendered: Manifest
    snapshot: Snapshot

    @property
    def label(self) -> str:
        return describe(self.rendered)

    @property
    def namespace(self) -> str:
        return str(self.rendered["metadata"]["namespace"])

    @property
    def section(self) -> str:
        return self.snapshot.fixes.section(self.rendered)

    @property
    def is_database(self) -> bool:
        return self.section.endswith(".database")

    @property
    def is_suspended(self) -> bool:
        return bool(self.rendered["spec"].get("replicas") == 0)

    @property
    def unstarted(self) -> Symptom:
        return Symptom("unstarted", self.label)

    @property
    def without_database(self) -> Symptom:
        """The same for an application and its database."""
        return Symptom("without database", self.section.removesuffix(".database"))

    @cached_property
    def pods(self) -> list[Manifest]:
        """Newest first, finished ones included."""
        selector = self.snapshot.deployed(self.rendered)["spec"]["selector"]["matchLabels"]
        own = [it for it in self.snapshot.all(POD, self.namespace) if has_labels(it, selector)]
        return sorted(own, key=lambda it: moment(it["metadata"]["creationTimestamp"]), reverse=True)

    @property
    def pod(self) -> Manifest | None:
        """The one that should be running. During a rollout, the one that is not ready yet."""
        current = [it for it in self.pods if not is_finished(it)]
        return min(
            current,
            key=lambda it: ("deletionTimestamp" in it["metadata"], is_ready(it)),
            default=None,
        )

    @property
    def is_ready(self) -> bool:
        return any(is_ready(it) and "deletionTimestamp" not in it["metadata"] for it in self.pods)

    @property
    def containers(self) -> list["Container"]:
        spec = self.rendered["spec"]["template"]["spec"]
        listed = (*spec.get("initContainers", []), *spec["containers"])
        return [Container(self, each["name"]) for each in listed]

    @property
    def failing(self) -> list["Container"]:
        """Those that have started and are not ready."""
        return [it for it in self.containers if it.has_started and it.is_down]

    @property
    def server(self) -> "Container":
        return Container(self, self.rendered["spec"]["template"]["spec"]["containers"][0]["name"])


@dataclass(frozen=True)
class Container:
    """In the workload's current pod."""

    workload: LiveWorkload
    name: str

    @property
    def label(self) -> str:
        return f"{self.workload.label}, container {self.name}"

    @property
    def pod(self) -> Manifest:
        if not (pod := self.workload.pod):
            raise Inconclusive
        return pod

    @property
    def spec(self) -> dict[str, Any]:
        pod = self.pod["spec"]
        listed = (*pod.get("initContainers", []), *pod["containers"])
        return next((each for each in listed if each["name"] == self.name), {})

    @property
    def status(self) -> dict[str, Any]:
        return self.status_in(self.pod)

    def status_in(self, pod: Manifest) -> dict[str, Any]:
        return container_statuses(pod).get(self.name, {})

    def state(self, name: str) -> dict[str, Any] | None:
        state: dict[str, Any] | None = self.status.get("state", {}).get(name)
        return state

    @property
    def last_end(self) -> dict[str, Any]:
        return self.state("terminated") or self.status.get("lastState", {}).get("terminated", {})

    @property
    def is_running(self) -> bool:
        return self.state("running") is not None

    @property
    def has_started(self) -> bool:
        return self.is_running or bool(self.last_end)

    @property
    def is_down(self) -> bool:
        return not self.status.get("ready")

    @property
    def severity(self) -> Status:
        return "failed" if self.is_down else "warning"

    @property
    def unready(self) -> Symptom:
        return Symptom("unready", self.label)

    @property
    def outage(self) -> list[Symptom]:
        """What a fault of this container explains."""
        return [self.unready] if self.is_down else []

    @property
    def section(self) -> str | None:
        """Where the stack file sets its resources, if it has a setting for them."""
        if self.name.endswith("-shell"):
            return f"{self.workload.section}.shell"
        return self.workload.section if self.name == self.workload.server.name else None

    def variable(self, name: str) -> dict[str, Any]:
        return next((it for it in self.spec.get("env", []) if it["name"] == name), {})

    def run(self, *command: str) -> Executed:
        """The check ends, claiming nothing, if the container is not running or does not answer."""
        if not self.is_running:
            raise Inconclusive
        return self.workload.snapshot.ask_kubelet(Exec(*self._place, command))

    def recent_log(self, seconds: int) -> str:
        return self.workload.snapshot.ask_kubelet(Log(*self._place, seconds=seconds))

    def last_log(self) -> str | Refused:
        """Of the run that `last_end` describes."""
        try:
            return self.workload.snapshot.ask(Log(*self._place, not self.state("terminated")))
        except Refused as refusal:
            return refusal

    def show_log(self) -> str:
        previous = ["--previous"] if self.last_end and not self.state("terminated") else []
        return self.workload.snapshot.fixes.on(self.pod, "logs", "-c", self.name, *previous)

    def why_unready(self) -> str:
        probes = (self.workload.snapshot.quote(it["message"]) for it in self.events("Unhealthy"))
        return f"the container {self.name} is not ready: {next(probes, 'no event says why')}"

    def events(self, *reasons: str) -> list[Manifest]:
        return [
            event
            for event in self.workload.snapshot.events(self.pod, *reasons)
            if event["involvedObject"].get("fieldPath", "").endswith(f"{{{self.name}}}")
        ]

    @property
    def _place(self) -> tuple[str, str, str]:
        return self.workload.namespace, self.pod["metadata"]["name"], self.name


def workloads(snapshot: Snapshot) -> Iterator[tuple[str, LiveWorkload]]:
    """Those that should be running."""
    for name, rendered in snapshot.rendered("Deployment", "StatefulSet"):
        if not (workload := LiveWorkload(rendered, snapshot)).is_suspended:
            yield name, workload


def containers(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    return ((it.label, it) for _, workload in workloads(snapshot) for it in workload.containers)
