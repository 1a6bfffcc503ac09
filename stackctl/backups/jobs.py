"""Runs a pod template as a Job, waits for it, and explains a failure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent_stack.policies.kube import Manifest, is_terminating, name_of, namespace_of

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

    @property
    def pod(self) -> Manifest:
        """The template as the manifest of a Pod."""
        return {"apiVersion": "v1", "kind": "Pod", **self.template}

    def run(self, cluster: Cluster, env: Mapping[str, str], *, output_of: str) -> str:
        """Runs the Job with `env` set in every container, and returns one container's log."""
        job = cluster.create(self._job(env))
        try:
            pod = _wait_for_success(cluster, job, self.seconds)
        except StepFailed:
            cluster.delete(job)
            raise
        output = cluster.log(pod, output_of)
        cluster.delete(job)
        return output

    def stop_earlier_runs(self, cluster: Cluster) -> None:
        """Deletes an interrupted command's Jobs, which could otherwise get their turn later."""
        earlier = (JOB, self.namespace, {TASK_LABEL: self.name})
        for job in cluster.list(*earlier):
            cluster.delete(job)
        wait_for(lambda: not cluster.list(*earlier), f"an earlier {self.name} to stop", 120)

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


def _wait_for_success(cluster: Cluster, job: Manifest, seconds: int) -> Manifest:
    """Polls the Job's pod and prints its progress. Returns the pod once it has succeeded."""
    name, namespace, last_status = name_of(job), namespace_of(job), ""

    def find_pod() -> Manifest | None:
        return next(iter(cluster.list(POD, namespace, {"job-name": name})), None)

    def succeeded() -> Manifest | None:
        nonlocal last_status
        if (pod := find_pod()) and pod["status"].get("phase") == "Succeeded":
            return pod
        if not pod or is_terminating(pod):
            raise StepFailed(_why_deleted(cluster.live(job)), None)
        if (status := _status(pod)) and status != last_status:
            last_status = status
            progress(f"  {printable(status)}")
        return None

    try:
        wait_for(find_pod, "its pod", _POD_SECONDS)
    except Failure as error:
        describe = cluster.kubectl("-n", namespace, "describe", "job", name)
        raise StepFailed(f"the Job got no pod ({error}): see `{describe}`", None) from None
    return wait_for(succeeded, f"the Job {name}", seconds + _POD_SECONDS)


def _status(pod: Manifest) -> str:
    """Says what a pod that has not succeeded yet is doing, or raises if it never will."""
    # Set when the node ends the pod, as it does when the dump fills its disk.
    evicted, doing = printable(pod["status"].get("message", "")), ""
    for step, container in container_statuses(pod).items():
        state = container["state"]
        ended, waiting = state.get("terminated", {}), state.get("waiting", {})
        if ended.get("exitCode") and ended.get("reason") != _LOST:
            raise StepFailed(f"{step} failed: {evicted or _failure_message(ended)}", step)
        if waiting.get("reason") in _CANNOT_START:
            cause = printable(waiting.get("message", waiting["reason"]))
            raise StepFailed(f"{step} cannot start: {cause}", step)
        if "running" in state:
            doing = f"running {step}"
    if pod["status"].get("phase") == "Failed":
        raise StepFailed(evicted or "its node lost track of its pod", None)
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        why = scheduled.get("message", "waiting for a node")
        doing = "waiting for another backup or restore" if "anti-affinity" in why else why
    return doing


def _why_deleted(job: Manifest | None) -> str:
    # `Failed` is set only once the pod is gone.
    reasons = [condition(job, name).get("reason") for name in ("FailureTarget", "Failed")]
    if "DeadlineExceeded" in reasons:
        return "it took longer than the backup's timeoutMinutes"
    return "its pod was deleted"


def _failure_message(ended: dict[str, Any]) -> str:
    """Returns the script's error and then the end of its log, in which stdout may come last."""
    lines = [printable(line) for line in ended.get("message", "").splitlines() if line]
    errors = [line for line in lines if line.startswith("error: ")]
    error = errors[-1] if errors else f"{ended.get('reason')} (status {ended['exitCode']})"
    details = [f"  {line}" for line in lines if line != error]
    return "\n".join([error.removeprefix("error: "), *details[-10:]])
