"""Runs a pod template as a Job, waits for it, and explains a failure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import is_terminating, name_of, namespace_of

from ..errors import Failure
from ..live.cluster import POD, Cluster, Kind, condition, container_statuses, wait_for
from ..terminal import printable, progress

JOB = Kind("batch/v1", "Job")
TASK_LABEL = "agent-stack/task"
_KEEP_SECONDS = 3600
_POD_SECONDS = 60
_CANNOT_START = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ImagePullBackOff",
    "InvalidImageName",
)
# The kubelet's reason for a container that it has lost track of, which may well have succeeded.
_LOST = "ContainerStatusUnknown"


class StepFailed(Failure):
    """A Job failed. Its steps are its containers, which run one after another."""

    def __init__(self, message: str, step: str | None) -> None:
        super().__init__(message)
        self.step = step
        """The name of the container that failed or could not start, if one is to blame."""


@dataclass(frozen=True)
class Task:
    """A pod template to run once as a Job, with a time limit in seconds."""

    name: str
    namespace: str
    template: Manifest
    seconds: int

    def run(self, cluster: Cluster, env: Mapping[str, str], *, output_of: str) -> str:
        """Runs the Job with `env` set in every container, and returns one container's log."""
        job = cluster.create(self._job(env))
        try:
            pod = _Watch(cluster, job).finished_pod(self.seconds)
        except StepFailed:
            cluster.delete(job)
            raise
        output = cluster.log(pod, output_of)
        cluster.delete(job)
        return output

    def _job(self, env: Mapping[str, str]) -> Manifest:
        def with_env(container: Manifest) -> Manifest:
            kept = [each for each in container.get("env", []) if each["name"] not in env]
            return container | {"env": kept + [{"name": k, "value": v} for k, v in env.items()]}

        pod = dict(self.template["spec"])
        for field in pod.keys() & {"initContainers", "containers"}:
            pod[field] = [with_env(container) for container in pod[field]]
        return {
            "apiVersion": JOB.api_version,
            "kind": JOB.name,
            "metadata": {
                "generateName": f"{self.name}-",
                "namespace": self.namespace,
                "labels": {TASK_LABEL: self.name},
            },
            "spec": {
                "backoffLimit": 0,
                "activeDeadlineSeconds": self.seconds,
                # For when this command is killed before it can delete the Job.
                "ttlSecondsAfterFinished": _KEEP_SECONDS,
                "template": self.template | {"spec": pod},
            },
        }


class _Watch:
    """Polls the pod of one Job, and prints its progress."""

    def __init__(self, cluster: Cluster, job: Manifest) -> None:
        self._cluster, self._job = cluster, job
        self._name, self._namespace = name_of(job), namespace_of(job)
        self._last_message = ""

    def finished_pod(self, seconds: int) -> Manifest:
        describe = self._cluster.kubectl("-n", self._namespace, "describe", "job", self._name)
        try:
            wait_for(self._pod, "its pod", _POD_SECONDS)
        except Failure as error:
            raise StepFailed(f"the Job got no pod ({error}): see `{describe}`", None) from None
        return wait_for(self._succeeded, f"the Job {self._name}", seconds + _POD_SECONDS)

    def _pod(self) -> Manifest | None:
        return next(iter(self._cluster.list(POD, self._namespace, {"job-name": self._name})), None)

    def _succeeded(self) -> Manifest | None:
        pod = self._pod()
        status = (pod or {}).get("status", {})
        if status.get("phase") == "Succeeded":
            return pod
        if not pod or is_terminating(pod):
            raise StepFailed(self._why_deleted(), None)
        # Set when the node ends the pod, as it does when the dump fills its disk.
        evicted = printable(status.get("message", ""))
        for step, container in container_statuses(pod).items():
            state = container["state"]
            ended, waiting = state.get("terminated", {}), state.get("waiting", {})
            if ended.get("exitCode") and ended.get("reason") != _LOST:
                raise StepFailed(f"{step} failed: {evicted or _failure_message(ended)}", step)
            if waiting.get("reason") in _CANNOT_START:
                cause = printable(waiting.get("message", waiting["reason"]))
                raise StepFailed(f"{step} cannot start: {cause}", step)
            if "running" in state:
                self._report(f"running {step}")
        if status.get("phase") == "Failed":
            raise StepFailed(evicted or "its node lost track of its pod", None)
        if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
            why = scheduled.get("message", "waiting for a node")
            is_queued = "anti-affinity" in why
            self._report("waiting for another backup or restore" if is_queued else why)
        return None

    def _why_deleted(self) -> str:
        job = self._cluster.live(self._job)
        # `Failed` is set only once the pod is gone.
        reasons = [condition(job, name).get("reason") for name in ("FailureTarget", "Failed")]
        if "DeadlineExceeded" in reasons:
            return "it took longer than the backup's timeoutMinutes"
        return "its pod was deleted"

    def _report(self, message: str) -> None:
        if message != self._last_message:
            self._last_message = message
            progress(f"  {printable(message)}")


def _failure_message(ended: dict[str, Any]) -> str:
    """Returns the script's error and then the end of its log, in which stdout may come last."""
    lines = [printable(line) for line in ended.get("message", "").splitlines() if line]
    errors = [line for line in lines if line.startswith("error: ")]
    error = errors[-1] if errors else f"{ended.get('reason')} (status {ended['exitCode']})"
    details = [f"  {line}" for line in lines if line != error]
    return "\n".join([error.removeprefix("error: "), *details[-10:]])
