"""Runs a pod template once, and says how it went."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agent_stack.policies.kube.fields import Manifest

from ..errors import Failure
from ..live.cluster import POD, Cluster, Kind, condition, wait_for
from ..terminal import printable, progress

JOB = Kind("batch/v1", "Job")
TASK_LABEL = "agent-stack/task"
_KEEP_SECONDS = 3600
_POD_SECONDS = 60
_HOPELESS = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ImagePullBackOff",
    "InvalidImageName",
)
# The kubelet's word for a container that it has lost track of, which may well have succeeded.
_LOST = "ContainerStatusUnknown"


class StepFailed(Failure):
    def __init__(self, message: str, step: str | None) -> None:
        super().__init__(message)
        self.step = step
        """The container that failed or could not start, if it came to that."""


@dataclass(frozen=True)
class Task:
    name: str
    namespace: str
    template: Manifest
    seconds: int

    def run(self, cluster: Cluster, env: Mapping[str, str], *, output_of: str) -> str:
        """Gives one container's log. `env` is set in every container."""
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
                # For when this command is killed before it can tidy up.
                "ttlSecondsAfterFinished": _KEEP_SECONDS,
                "template": self.template | {"spec": pod},
            },
        }


class _Watch:
    def __init__(self, cluster: Cluster, job: Manifest) -> None:
        self._cluster, self._job = cluster, job
        self._name, self._namespace = job["metadata"]["name"], job["metadata"]["namespace"]
        self._last_news = ""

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
        if not pod or "deletionTimestamp" in pod["metadata"]:
            raise StepFailed(self._why_deleted(), None)
        # Set when the node ends the pod, as it does when the dump fills its disk.
        evicted = printable(status.get("message", ""))
        for step, state in _steps(status):
            ended, waiting = state.get("terminated", {}), state.get("waiting", {})
            if ended.get("exitCode") and ended.get("reason") != _LOST:
                raise StepFailed(f"{step} failed: {evicted or _last_words(ended)}", step)
            if waiting.get("reason") in _HOPELESS:
                cause = printable(waiting.get("message", waiting["reason"]))
                raise StepFailed(f"{step} cannot start: {cause}", step)
            if "running" in state:
                self._tell(f"running {step}")
        if status.get("phase") == "Failed":
            raise StepFailed(evicted or "its node lost track of its pod", None)
        if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
            why = scheduled.get("message", "waiting for a node")
            self._tell("waiting for another backup or restore" if "anti-affinity" in why else why)
        return None

    def _why_deleted(self) -> str:
        job = self._cluster.live(self._job)
        # `Failed` is set only once the pod is gone.
        reasons = [condition(job, name).get("reason") for name in ("FailureTarget", "Failed")]
        if "DeadlineExceeded" in reasons:
            return "it took longer than backup.timeoutMinutes"
        return "its pod was deleted"

    def _tell(self, news: str) -> None:
        if news != self._last_news:
            self._last_news = news
            progress(f"  {printable(news)}")


def _steps(status: Manifest) -> Iterator[tuple[str, dict[str, Any]]]:
    for each in (*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])):
        yield each["name"], each["state"]


def _last_words(ended: dict[str, Any]) -> str:
    """The kubelet keeps the end of the log, where stdout may have overtaken the verdict."""
    lines = [printable(line) for line in ended.get("message", "").splitlines() if line]
    verdicts = [line for line in lines if line.startswith("error: ")]
    verdict = verdicts[-1] if verdicts else f"{ended.get('reason')} (status {ended['exitCode']})"
    details = [f"  {line}" for line in lines if line != verdict]
    return "\n".join([verdict.removeprefix("error: "), *details[-10:]])
