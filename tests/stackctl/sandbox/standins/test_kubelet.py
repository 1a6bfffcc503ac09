import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from lightkube import ApiError

from stackctl.sandbox.standins import LEAVE_ALONE
from stackctl.sandbox.standins.cluster import ClusterCache
from tests.support.sandbox import condition, wait_for
from tests.support.workloads import container, pod, secret


def waiting(sandbox, namespace, field="containerStatuses"):
    statuses = sandbox.get("pod", "app", namespace)["status"].get(field, [{"state": {}}])
    return statuses[0]["state"].get("waiting", {})


def test_a_pod_waits_for_its_secret_and_then_for_the_key(sandbox, namespace):
    variable = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "auth", "key": "token"}}}
    sandbox.apply(pod(containers=[container(env=[variable])]), namespace=namespace)
    expected = {"reason": "CreateContainerConfigError", "message": 'secret "auth" not found'}
    wait_for(lambda: waiting(sandbox, namespace) == expected)

    sandbox.apply(secret("auth", other="x"), namespace=namespace)
    wait_for(lambda: "couldn't find key token" in waiting(sandbox, namespace)["message"])
    assert condition(sandbox.get("pod", "app", namespace))["status"] == "False"

    sandbox.apply(secret("auth", token="x"), namespace=namespace)
    sandbox.wait_until("pod", "app", namespace)


def test_optional_references_hold_nothing_up(sandbox, namespace):
    app = container(envFrom=[{"secretRef": {"name": "absent", "optional": True}}])
    volume = {"name": "keys", "secret": {"secretName": "absent", "optional": True}}
    sandbox.apply(pod(containers=[app, container("b")], volumes=[volume]), namespace=namespace)
    sandbox.wait_until("pod", "app", namespace)
    assert "2/2" in sandbox.kubectl("get", "pods", "-n", namespace).stdout


def test_a_missing_config_map_volume_fails_the_mount(sandbox, namespace):
    volume = {"name": "settings", "configMap": {"name": "absent"}}
    sandbox.apply(pod(volumes=[volume]), namespace=namespace)
    wait_for(lambda: 'configmap "absent" not found' in sandbox.warnings(namespace))
    wait_for(lambda: waiting(sandbox, namespace) == {"reason": "ContainerCreating"})


def test_containers_wait_for_init_containers(sandbox, namespace):
    init = container("init", envFrom=[{"secretRef": {"name": "auth"}}])
    sandbox.apply(pod(initContainers=[init]), namespace=namespace)
    wait_for(lambda: "message" in waiting(sandbox, namespace, "initContainerStatuses"))
    assert waiting(sandbox, namespace) == {"reason": "PodInitializing"}

    sandbox.apply(secret("auth", a="x"), namespace=namespace)
    status = sandbox.wait_until("pod", "app", namespace)["status"]
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 0


def test_a_pod_left_alone_keeps_a_planted_status_and_can_be_deleted(sandbox, namespace):
    sandbox.apply(pod(annotations={LEAVE_ALONE: "true"}), namespace=namespace)
    sandbox.wait_until("pod", "app", namespace, type="PodScheduled")
    state = {"waiting": {"reason": "ImagePullBackOff"}}
    planted = json.dumps({"status": {"containerStatuses": [container(state=state)]}})
    sandbox.kubectl("patch", "pod/app", "-n", namespace, "--subresource=status", "-p", planted)

    sandbox.apply(pod("later"), namespace=namespace)
    sandbox.wait_until("pod", "later", namespace)
    assert waiting(sandbox, namespace) == state["waiting"]
    sandbox.kubectl("delete", "pod/app", "-n", namespace, "--timeout=20s")


def refusal_to_delete(kubeconfig, seen):
    """The status with which the API server refuses the stand-ins' deletion, if it does."""
    try:
        ClusterCache(kubeconfig).delete(seen)
    except ApiError as error:
        return error.status.code
    return None


def test_a_late_confirmation_of_a_deletion_spares_the_next_pod_of_that_name(sandbox, namespace):
    """A StatefulSet's pod keeps its name, and a busy stand-in may still see the earlier one."""
    sandbox.apply(pod(), namespace=namespace)
    earlier = sandbox.wait_until("pod", "app", namespace)
    sandbox.kubectl("delete", "pod/app", "-n", namespace, "--timeout=20s")
    sandbox.apply(pod(), namespace=namespace)
    later = sandbox.wait_until("pod", "app", namespace)

    # lightkube takes one class for each kind in a process, and other tests have made theirs.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        refusal = process.submit(refusal_to_delete, sandbox.sandbox.kubeconfig, earlier).result()
    assert refusal == 409
    assert sandbox.get("pod", "app", namespace)["metadata"] == later["metadata"]
