"""Makes Pulumi wait until every new pod of a Deployment or a StatefulSet is ready.

The provider's own waits can end too early. Under `Recreate` it takes the old ReplicaSet, scaled to
zero, for the finished rollout, and it reads a StatefulSet's status from before the change.
`pulumi.com/waitFor` replaces both, and is evaluated only on a status of the current generation.
"""

import json

from .manifests import TIMEOUT, WAIT_FOR, Manifest, present, target_of
from .problems import InvalidSetting, SettingsError

_DEADLINE = "progressDeadlineSeconds"
_DEFAULT_DEADLINE = 600
# Covers finding a node, attaching the volumes and pulling the images.
_PLACEMENT_SECONDS = 300
# A Deployment's status omits a count of zero, so this filter selects a status with no such count.
_NONE = "jsonpath={{$[?!@.{count} || @.{count}==0].observedGeneration}}"


def awaited(workload: Manifest, init_seconds: int = 0) -> Manifest:
    """Returns the workload with the annotations that make Pulumi wait for its rollout.

    `init_seconds` is how long its init containers may take.
    """
    spec = workload["spec"]
    seconds = rollout_seconds(spec["template"], init_seconds) + spec.get("minReadySeconds", 0)
    wait = {WAIT_FOR: _conditions(workload), TIMEOUT: str(seconds)}
    metadata = workload["metadata"]
    return workload | {
        "metadata": metadata | {"annotations": metadata.get("annotations", {}) | wait},
        "spec": spec | {_DEADLINE: seconds} if workload["kind"] == "Deployment" else spec,
    }


def follow_patch(original: Manifest, patched: Manifest) -> Manifest:
    """Returns the patched workload, with Pulumi's wait annotations and its deadline recomputed.

    They depend on the replicas and probes, which a patch may change. A patch's own value is kept.
    """
    before = original["metadata"].get("annotations", {})
    is_workload = original["kind"] in ("Deployment", "StatefulSet")
    if patched is original or not is_workload or not {WAIT_FOR, TIMEOUT} <= before.keys():
        return patched
    init_seconds = int(before[TIMEOUT]) - rollout_seconds(original["spec"]["template"])
    derived = awaited(patched, init_seconds)
    wait = derived["metadata"]["annotations"]
    spec, annotations = dict(patched["spec"]), dict(patched["metadata"].get("annotations", {}))
    if _DEADLINE in spec:
        if spec[_DEADLINE] == original["spec"].get(_DEADLINE):
            spec[_DEADLINE] = derived["spec"][_DEADLINE]
        wait[TIMEOUT] = str(spec[_DEADLINE])
    deadline = spec.get(_DEADLINE, _DEFAULT_DEADLINE)
    if original["kind"] == "Deployment" and spec.get("minReadySeconds", 0) >= deadline:
        place = ("patches", target_of(original), "spec", _DEADLINE)
        cause = "must be more than minReadySeconds; leave it out of the patch, and it is derived"
        raise SettingsError([InvalidSetting(place, cause)])
    for key in (WAIT_FOR, TIMEOUT):
        if annotations.get(key) == before[key]:
            annotations[key] = wait[key]
    metadata = patched["metadata"] | present(annotations=annotations)
    return patched | {"metadata": metadata, "spec": spec}


def rollout_seconds(template: Manifest, init_seconds: int = 0) -> int:
    """Returns how long the old pod may take to stop, plus the new one to start as its probes
    allow."""
    pod = template["spec"]
    # Sidecars among the init containers start in turn, and the other containers together.
    sidecars = sum(map(_start_seconds, pod.get("initContainers", ())))
    containers = max(map(_start_seconds, pod["containers"]), default=0)
    stop = pod.get("terminationGracePeriodSeconds", 30)
    return int(stop + _PLACEMENT_SECONDS + init_seconds + sidecars + containers)


def _start_seconds(container: Manifest) -> int:
    seconds = container.get("readinessProbe", {}).get("initialDelaySeconds", 0)
    if probe := container.get("startupProbe"):
        attempts = probe.get("periodSeconds", 10) * probe.get("failureThreshold", 3)
        seconds = max(seconds, probe.get("initialDelaySeconds", 0) + attempts)
    return int(seconds)


def _conditions(workload: Manifest) -> str:
    """Returns the value of `pulumi.com/waitFor` that holds once the rollout is complete."""
    spec = workload["spec"]
    replicas = int(spec.get("replicas", 1))
    if not replicas:
        # `terminatingReplicas` counts a Deployment's stopping pods, from Kubernetes 1.35.
        return json.dumps([_NONE.format(count=it) for it in ("replicas", "terminatingReplicas")])
    # Without `replicas`, a rolling update's old pod would count as the available one.
    counts = ["updatedReplicas", "availableReplicas", "replicas"]
    strategy = spec.get("updateStrategy", {})
    partition = strategy.get("rollingUpdate", {}).get("partition", 0)
    if strategy.get("type") == "OnDelete" or partition:
        # This StatefulSet keeps its old pod until someone deletes it.
        counts.remove("updatedReplicas")
    return json.dumps([f"jsonpath={{.status.{count}}}={replicas}" for count in counts])
