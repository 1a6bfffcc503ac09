"""The kubelet stand-in. It runs a container if the sandbox has the image's program.

Any other container is only reported as ready, once a real kubelet could have started it.
"""

from ipaddress import ip_network

from ..ports import LOOPBACK
from ..runner import variables
from ..runner.node import CannotStart, Node, Object, now
from ..runner.supervisor import container_status
from ..runner.volumes import volume_files
from . import pods, storage
from .applications import Applications
from .cluster import ClusterCache, conditions

POD_NETWORK = ip_network("10.244.0.0/16")


def reconcile(cluster: ClusterCache, applications: Applications) -> None:
    cluster.each("Pod", lambda _, pod: _sync_pod(cluster, applications, pod))
    cluster.each("Node", _report_volumes_in_use)
    applications.collect_garbage()
    applications.publish_urls()


def _sync_pod(cluster: ClusterCache, applications: Applications, pod: Object) -> None:
    if "nodeName" not in pod["spec"]:
        return
    if "deletionTimestamp" in pod["metadata"]:
        grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
        if applications.stop(pod["metadata"]["uid"], grace) and grace:
            cluster.delete(pod)
    elif pod["status"].get("phase") == "Pending" or (
        applications.supervisors(pod) and not pods.finished(pod)
    ):
        _run(cluster, applications, pod)


def _run(cluster: ClusterCache, applications: Applications, pod: Object) -> None:
    """Starts the pod's containers in a kubelet's order, and writes the pod's status."""
    mounted = _mount(cluster, applications, pod)
    address = pod["status"].get("podIP") or (_free_address(cluster) if mounted else None)
    addressed = pod | {"status": pod["status"] | {"podIP": address}}
    initializers = pod["spec"].get("initContainers", [])
    policy = pod["spec"]["restartPolicy"]

    def status_of(container: Object, may_start: bool, restart: str) -> Object:
        if may_start:
            return _launch(applications, addressed, container, restart)
        reason = "PodInitializing" if initializers else "ContainerCreating"
        return container_status(container, {"waiting": {"reason": reason}})

    init_statuses = []
    proceed = mounted
    for container in initializers:
        restart = container.get("restartPolicy", "Never" if policy == "Never" else "OnFailure")
        init_statuses.append(status_of(container, proceed, restart))
        proceed = init_statuses[-1]["started" if restart == "Always" else "ready"]
    statuses = [status_of(container, proceed, policy) for container in pod["spec"]["containers"]]
    ready = all(status["ready"] for status in statuses)
    cluster.set_status(
        pod,
        phase=_phase(init_statuses, statuses),
        startTime=pod["status"].get("startTime", now()),
        hostIP=LOOPBACK,
        podIP=address,
        initContainerStatuses=init_statuses or None,
        containerStatuses=statuses,
        conditions=conditions(
            pod,
            {"type": "PodReadyToStartContainers", "status": mounted},
            {"type": "Initialized", "status": proceed or not initializers},
            {"type": "ContainersReady", "status": ready},
            {"type": "Ready", "status": ready},
        ),
    )


def _launch(applications: Applications, pod: Object, container: Object, restart: str) -> Object:
    """Starts a container if it has not been started yet, and returns its status."""
    name, cluster = container["name"], applications.cluster
    is_init = container not in pod["spec"]["containers"]
    runs_once = is_init and "restartPolicy" not in container
    if not (supervisor := applications.supervisors(pod).get(name)):
        reported = pod["status"].get("initContainerStatuses" if is_init else "containerStatuses")
        for earlier in reported or []:
            if earlier["name"] == name and "waiting" not in earlier["state"]:
                return dict(earlier)
        try:
            _check_config(applications, pod, container)
            if not applications.has_program(container):
                return container_status(container, _simulated_state(runs_once))
            supervisor = applications.start(pod, name, restart)
        except CannotStart as problem:
            cluster.warn(pod, "kubelet", "Failed", f"Error: {problem}")
            error = {"reason": "CreateContainerConfigError", "message": str(problem)}
            return container_status(container, {"waiting": error})
    field = "initContainers" if is_init else "containers"
    for reason, message in list(supervisor.warnings):
        cluster.warn(pod, "kubelet", reason, message, f"spec.{field}{{{name}}}")
    status = supervisor.status
    return status | {"ready": _exit_code(status) == 0} if runs_once else status


def _simulated_state(runs_once: bool) -> Object:
    if not runs_once:
        return {"running": {"startedAt": now()}}
    done = {"exitCode": 0, "reason": "Completed", "startedAt": now(), "finishedAt": now()}
    return {"terminated": done}


def _exit_code(status: Object) -> int | None:
    """Returns a container's exit code, or None unless it has ended and will not restart."""
    code: int | None = status["state"].get("terminated", {}).get("exitCode")
    return code


def _phase(init_statuses: list[Object], statuses: list[Object]) -> str:
    codes = [_exit_code(status) for status in statuses]
    if any(map(_exit_code, init_statuses)):
        return "Failed"
    if None not in codes:
        return "Failed" if any(codes) else "Succeeded"
    has_not_run = any("waiting" in it["state"] and not it["lastState"] for it in statuses)
    return "Pending" if has_not_run else "Running"


def _mount(cluster: ClusterCache, node: Node, pod: Object) -> bool:
    """Returns whether all of the pod's volumes can be mounted, and records an event if not."""
    if "podIP" in pod["status"]:
        return True
    status = (cluster.get("Node", pod["spec"]["nodeName"]) or {}).get("status", {})
    attached = {volume["name"] for volume in status.get("volumesAttached", [])}
    claims = pods.claims(pod)
    mounted = True
    for volume in pod["spec"].get("volumes", []):
        try:
            volume_files(node, pod, volume)
            if claim := claims.get(volume["name"]):
                storage.refuse_second_mount(cluster, pod, claim)
                mounted &= storage.attachment_name(cluster, pod, claim) in attached
        except CannotStart as problem:
            mounted = False
            # A new namespace gets this ConfigMap a moment after its first pod may arrive.
            if not volume["name"].startswith("kube-api-access-"):
                message = f'MountVolume.SetUp failed for volume "{volume["name"]}" : {problem}'
                cluster.warn(pod, "kubelet", "FailedMount", message)
    return mounted


def _check_config(node: Node, pod: Object, container: Object) -> None:
    """Raises `CannotStart` where a kubelet would report CreateContainerConfigError."""
    security = pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
    if security.get("runAsNonRoot") and security.get("runAsUser") == 0:
        raise CannotStart("container's runAsUser breaks non-root policy")
    variables.resolve(node, pod, container)


def _free_address(cluster: ClusterCache) -> str:
    taken = {pod["status"].get("podIP") for pod in cluster.all("Pod")}
    return next(str(address) for address in POD_NETWORK.hosts() if str(address) not in taken)


def _report_volumes_in_use(cluster: ClusterCache, node: Object) -> None:
    """Writes the node's `volumesInUse`, which the attach/detach controller keeps attached."""
    in_use = {
        name
        for pod in cluster.all("Pod")
        if pod["spec"].get("nodeName") == node["metadata"]["name"] and not pods.finished(pod)
        for claim in pods.claims(pod).values()
        if (name := storage.attachment_name(cluster, pod, claim))
    }
    cluster.set_status(node, volumesInUse=sorted(in_use) or None)
