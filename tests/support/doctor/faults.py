"""Each fault: how it is planted, and the one finding that it must give."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass

from stackctl.live.hold import OVERWRITING, POINT, Hold
from tests.support.doctor.sites import APPLICATIONS, BACKUP, DATABASE, HERMES, ago, cgroup
from tests.support.sandbox import condition, delete_and_wait, wait_for, wait_until_seen

STORE = "ClusterSecretStore/store-TAG"
OWN_NODES = {"ruflo": {"nodeSelector": {"zone": "TAG"}, "tolerations": [{"key": "TAG"}]}}
TORN = (
    "Ruflo's state file is damaged (it is empty). Run stackctl restore, or set"
    " ruflo.env.RUFLO_SET_ASIDE to damaged-1798000000000 to start with no history."
)
FAULTS = {}


@dataclass(frozen=True)
class Fault:
    plant: Callable
    summary: str
    """The expected finding as `status id Kind name`, and then its container if it has one."""
    says: tuple[str, ...]
    """Text that the cause or the fix must contain."""
    applications: tuple[str, ...]
    settings: dict | None


def fault(summary, *says, on=None, settings=None):
    def register(plant):
        applications = on or tuple(name for name in APPLICATIONS if name in summary)
        FAULTS[plant.__name__] = Fault(plant, summary, says, applications, settings)
        return plant

    return register


def pod_spec(**fields):
    return {"spec": {"template": {"spec": fields}}}


def fail_readiness(site, workload, container, message):
    pod = site.set_container(workload, container, ready=False)
    site.event(pod, "Unhealthy", f"Readiness probe failed: {message}", container)


def lose_database(site):
    fail_readiness(site, "paperclip", "paperclip", "HTTP probe failed with statuscode: 503")


def lose_secret(site, name):
    wait_for(lambda: condition(site.live(f"ExternalSecret/{name}"))["status"] == "False")
    delete_and_wait(site.cluster, site.secret(name))


@fault("failed secret-not-synced ClusterSecretStore store-TAG", "not Ready", on=APPLICATIONS)
def store_down(site):
    site.annotate(STORE, down="true")
    lose_secret(site, "paperclip-auth")
    site.restart("paperclip")


@fault(
    "failed secret-not-synced ExternalSecret paperclip-auth",
    "required",
    "the store holds PAPERCLIP_AUTH_SECRET,",
    "stackctl resync paperclip-auth",
)
def required_key_gone(site):
    site.annotate(STORE, missing_keys="PAPERCLIP_AUTH_SECRET")
    lose_secret(site, "paperclip-auth")
    site.restart("paperclip")


@fault(
    "warning secret-not-synced ExternalSecret ruflo-llm",
    "optional",
    "keeps its last values",
    "the store holds OPENROUTER_API_KEY,",
)
def optional_key_gone(site):
    site.annotate(STORE, missing_keys="OPENROUTER_API_KEY")


@fault(f"failed missing-secret Secret {DATABASE}", "OLD values", "--from-file=postgres-password")
def write_once_secret_deleted(site):
    delete_and_wait(site.cluster, site.secret(DATABASE))
    site.restart("paperclip")
    site.restart(DATABASE)


@fault("warning missing-secret Secret ruflo-shell-ssh-keys", "lacks authorized_keys", "optional")
def ssh_keys_misnamed(site):
    data = {"data": {"authorized_keys": None, "keys": "a2V5cw=="}}
    site.cluster.patch(site.secret("ruflo-shell-ssh-keys"), data)


def needs_running(site, *workloads):
    """Touches their pods, so that the fault is not composed with one that replaces them."""
    for name in workloads:
        site.cluster.patch(site.pod(name), {"metadata": {"annotations": {"needed": "true"}}})


def after_the_pod_started(site):
    time.sleep(1.1)  # Kubernetes keeps times to the second.
    needs_running(site, "ruflo")


@fault("warning secret-not-synced Deployment ruflo", "ruflo-shell-ssh-keys", "rollout restart")
def ssh_keys_rotated(site):
    after_the_pod_started(site)
    site.cluster.patch(site.secret("ruflo-shell-ssh-keys"), {"data": {"authorized_keys": "bmV3"}})


@fault("failed secret-not-synced Deployment ruflo", "ruflo-llm", "rollout restart")
def litellm_key_rotated(site):
    after_the_pod_started(site)
    site.annotate(STORE, revision="2")
    wait_until_seen(site.cluster, site.live(STORE))
    site.annotate("ExternalSecret/ruflo-llm", force_sync="1")
    litellm_key_revoked(site)


@fault("failed litellm-key Deployment ruflo ruflo", "401", "stackctl resync ruflo-llm")
def litellm_key_revoked(site):
    site.containers.logs["ruflo"] = (
        "Failed to fetch models: 401 Unauthorized\nFailed to load models from OpenAI base URL\n"
    )
    needs_running(site, "ruflo")


@fault("failed litellm-models Deployment ruflo ruflo", "answer 500", "litellmUrl")
def litellm_down(site):
    site.containers.logs["ruflo"] = "Failed to load models from OpenAI base URL\n"
    needs_running(site, "ruflo")


@fault(
    "failed crash-loop Deployment ruflo ruflo",
    "state file is damaged",
    "# pulumi config set --path agent-stack:ruflo.env.RUFLO_SET_ASIDE damaged-1798000000000",
    "\n    stackctl restore --app ruflo",
    settings=BACKUP,
)
def state_file_torn(site):
    site.crash("ruflo", "ruflo", TORN)


@fault(
    "failed crash-loop Deployment paperclip paperclip",
    'last error was "Error: PAPERCLIP_PUBLIC_URL is invalid"',
)
def node_throws(site):
    stack = "Error: PAPERCLIP_PUBLIC_URL is invalid\n    at main (index.js:1:1)\n\nNode.js v24.16.0"
    site.crash("paperclip", "paperclip", stack)


@fault("failed crash-loop Deployment ruflo ruflo", "LiteLLM refuses", "stackctl resync ruflo-llm")
def crash_on_401(site):
    site.crash("ruflo", "ruflo", "Error: Failed to fetch http://litellm:4000/models: 401")


@fault("failed crash-loop Deployment ruflo ruflo-shell", "s6 is not PID 1", "shareProcessNamespace")
def s6_not_pid_1(site):
    site.edit("Deployment/ruflo", pod_spec(shareProcessNamespace=True))
    wait_for(lambda: site.pod("ruflo")["spec"].get("shareProcessNamespace"))
    wait_for(lambda: condition(site.pod("ruflo")).get("status") == "True")
    site.crash("ruflo", "ruflo-shell", "s6-overlay-suexec: fatal: can only run as pid 1", code=100)


@fault("failed crash-loop Deployment paperclip paperclip", "statuscode: 403", "Host: localhost")
def probe_gets_403(site):
    pod = site.crash("paperclip", "paperclip", code=0, reason="Completed")
    message = "Liveness probe failed: HTTP probe failed with statuscode: 403"
    site.event(pod, "Unhealthy", message, "paperclip")


@fault("failed crash-loop Deployment ruflo ruflo", "failed liveness probe, not for memory", "137")
def liveness_kill(site):
    pod = site.crash("ruflo", "ruflo", code=137)
    site.event(pod, "Killing", "Container ruflo failed liveness probe, will be restarted", "ruflo")


@fault("failed crash-loop Deployment ruflo ruflo", "nothing on record says who sent it")
def unexplained_kill(site):
    pod = site.crash("ruflo", "ruflo", code=137)
    site.event(pod, "Unhealthy", "Startup probe failed: connection refused", "ruflo")


@fault("failed crash-loop Deployment paperclip paperclip", "bad key [hidden] \\x1b[2J")
def crash_that_logs_a_secret(site):
    value = site.cluster.live(site.secret("paperclip-brave"))["data"]["BRAVE_API_KEY"]
    site.crash("paperclip", "paperclip", f"bad key {base64.b64decode(value).decode()} \x1b[2J")


@fault("failed crash-loop Deployment paperclip paperclip", "keeps its first password")
def wrong_database_password(site):
    site.crash("paperclip", "paperclip", 'password authentication failed for user "paperclip"')


@fault(f"failed database-not-ready StatefulSet {DATABASE}", "rejecting", "Deployment paperclip")
def database_down(site):
    fail_readiness(site, DATABASE, "postgresql", "127.0.0.1:5432 - rejecting connections")
    lose_database(site)


@fault(f"failed outdated-pod StatefulSet {DATABASE}", f"delete pod/{DATABASE}-0")
def database_setting_corrected(site):
    site.deploy(f"StatefulSet/{DATABASE}", pod_spec(schedulerName="absent"))
    wait_for(lambda: site.pod(DATABASE)["spec"]["schedulerName"] == "absent")
    site.deploy(f"StatefulSet/{DATABASE}", {})
    lose_database(site)


@fault("failed database-not-ready Deployment paperclip", "ECONNREFUSED", "network policy")
def database_unreachable(site):
    site.crash("paperclip", "paperclip", "Error: connect ECONNREFUSED 10.96.0.9:5432")


@fault(
    f"failed oom-killed StatefulSet {DATABASE} postgresql",
    "limit of 256Mi",
    "agent-stack:paperclip.database.resources.limits.memory 384Mi",
)
def database_oom(site):
    site.crash(DATABASE, "postgresql", code=137, reason="OOMKilled")
    database_unreachable(site)


@fault(
    "failed oom-killed Deployment paperclip paperclip",
    "limit of 12Gi",
    "Restarts: 4",
    "agent-stack:paperclip.resources.limits.memory 18Gi",
)
def oom_at_the_limit(site):
    site.crash("paperclip", "paperclip", code=137, reason="OOMKilled")


@fault("failed oom-killed Deployment ruflo ruflo", "ran out of memory", "ruflo.resources.requests")
def node_oom(site):
    name = site.crash("ruflo", "ruflo", code=137, reason="OOMKilled", minutes_ago=9)["spec"][
        "nodeName"
    ]
    node = {"kind": "Node", "metadata": {"name": name, "uid": name}}
    site.event(node, "SystemOOM", "System OOM encountered", when=ago(minutes=9))


@fault(
    "warning oom-killed Deployment ruflo ruflo-shell",
    "limit of 4Gi",
    "Kills: 5",
    "agent-stack:ruflo.shell.resources.limits.memory 6Gi",
)
def child_oom(site):
    site.containers.cgroups["ruflo-shell"] = cgroup(oom=5, oom_kill=5)
    needs_running(site, "ruflo")


@fault("warning evicted Deployment ruflo", "low on resource: memory", "Evictions: 1")
def eviction(site):
    pod = site.crash("ruflo", "ruflo", code=137)
    message = "The node was low on resource: memory."
    site.set_status(pod, phase="Failed", reason="Evicted", message=message)


HELD = {"metadata": {"finalizers": ["example.test/held"]}}


def stop_slowly(site, workload):
    """Deletes the pod and leaves it terminating, as if its kubelet had not confirmed the stop."""
    pod = site.cluster.patch(site.pod(workload), HELD)
    site.kubectl("delete", pod, "--wait=false")
    wait_for(lambda: site.cluster.live(pod)["metadata"]["deletionGracePeriodSeconds"] == 0)
    return site.cluster.live(pod)


@fault(
    "warning grace-period-expired Deployment paperclip paperclip",
    "120 s",
    "agent-stack:paperclip.graceSeconds 240",
)
def grace_period_expires(site):
    pod = stop_slowly(site, "paperclip")
    end = {"exitCode": 137, "reason": "Error", "finishedAt": pod["metadata"]["deletionTimestamp"]}
    (status,) = pod["status"]["containerStatuses"]
    killed = status | {"ready": False, "state": {"terminated": end}}
    site.set_status(pod, phase="Failed", containerStatuses=[killed])


def roll(site, workload):
    strategy = {"spec": {"strategy": {"type": "RollingUpdate"}}}
    site.edit(f"Deployment/{workload}", strategy)
    site.sandbox.kubectl("rollout", "restart", f"deploy/{workload}", "-n", site.namespace(workload))


@fault("failed multi-attach Deployment ruflo", "holds on mini-", "forcing is not safe", "Recreate")
def rolling_update_across_nodes(site):
    roll(site, "ruflo")


@fault("failed multi-attach Deployment paperclip", "paperclip-data", "holds on gpu-1")
def rolling_update_on_one_node(site):
    roll(site, "paperclip")


@fault(
    "failed multi-attach Deployment ruflo",
    "safe only once it is off",
    "out-of-service",
    settings=OWN_NODES,
)
def volume_on_a_dead_node(site):
    node = site.node(site.pod("ruflo")["spec"]["nodeName"])
    site.set_status(node, conditions=[{"type": "Ready", "status": "Unknown"}])
    site.cluster.patch(node, {"spec": {"unschedulable": True}})
    stop_slowly(site, "ruflo")


@fault("failed multi-attach Deployment ruflo", "once it is off", settings=OWN_NODES | BACKUP)
def volume_on_a_dead_node_with_backups(site):
    volume_on_a_dead_node(site)


def request_address(site, service, address):
    site.edit(service, {"metadata": {"annotations": {"lbipam.cilium.io/ips": address}}})


@fault("failed lb-ip-unassigned Service paperclip-lb", "outside every pool", "PATCH_FORCE")
def address_outside_the_pool(site):
    request_address(site, "Service/paperclip-lb", "203.0.113.7")


@fault("failed lb-ip-unassigned Service ruflo-shell", "/squatter holds it", "ruflo.shell.service")
def address_taken(site):
    service = site.rendered("Service/ruflo-shell")
    request_address(site, "Service/ruflo-shell", f"{site.network}8")
    squatter = site.cluster.create(
        service | {"metadata": service["metadata"] | {"name": "squatter"}}
    )
    wait_for(lambda: site.cluster.live(squatter)["status"]["loadBalancer"])
    site.deploy("Service/ruflo-shell", {})


@fault("failed no-endpoints Deployment ruflo", "at ruflo-web (502)", "statuscode: 500")
def readiness_fails(site):
    fail_readiness(site, "ruflo", "ruflo", "HTTP probe failed with statuscode: 500")


@fault("failed no-endpoints Service ruflo-web", "selector", "kubectl-patch")
def selector_edited(site):
    site.edit("Service/ruflo-web", {"spec": {"selector": {"track": "canary"}}})


@fault("failed pod-not-started Deployment ruflo", "ImagePullBackOff")
def image_missing(site):
    waiting = {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}
    site.set_container("ruflo", "ruflo", ready=False, state={"waiting": waiting})


@fault("failed volume PersistentVolumeClaim ruflo-data", "Pending", "no room")
def claim_unbound(site):
    claim = site.rendered("PersistentVolumeClaim/ruflo-data")
    site.deploy("Deployment/ruflo", {"spec": {"replicas": 0}})
    site.kubectl("delete", claim)
    ignored = {"annotations": {"sandbox.agent-stack/leave-alone": "true"}}
    site.deploy("PersistentVolumeClaim/ruflo-data", {"metadata": ignored})
    site.event(site.cluster.live(claim), "ProvisioningFailed", "no room on any disk")
    site.deploy("Deployment/ruflo", {})


@fault("warning volume PersistentVolumeClaim ruflo-workspace", "88%", "ruflo.workspace.size 40Gi")
def volume_filling(site):
    site.containers.used["/workspace"] = 88
    needs_running(site, "ruflo")


@fault(
    f"failed volume PersistentVolumeClaim data-{DATABASE}-0",
    "100%",
    "paperclip.database.volume.size 10Gi",
)
def database_volume_full(site):
    site.containers.used["/bitnami/postgresql"] = 100
    database_down(site)


@fault(f"failed crash-loop StatefulSet {DATABASE} postgresql", "A disk is full")
def crash_on_a_full_disk(site):
    site.crash(DATABASE, "postgresql", "PANIC: could not write: No space left on device")
    lose_database(site)


@fault(
    "failed backup CronJob paperclip-backup", "stale", "backup now --app paperclip", settings=BACKUP
)
def backup_stale(site):
    site.set_status(site.rendered("CronJob/paperclip-backup"), lastSuccessfulTime=ago(days=3))


@fault("warning backup CronJob ruflo-backup", "failed. The last good one", settings=BACKUP)
def backup_failed_once(site):
    times = {"lastSuccessfulTime": ago(hours=25), "lastScheduleTime": ago(seconds=0)}
    site.set_status(site.rendered("CronJob/ruflo-backup"), **times)


@fault("warning drift Deployment paperclip", "kubectl-patch", '"1Gi" where the stack has "12Gi"')
def limit_edited(site):
    container = {"name": "paperclip", "resources": {"limits": {"memory": "1Gi"}}}
    site.edit("Deployment/paperclip", pod_spec(containers=[container]))


@fault("warning drift ConfigMap paperclip-config", "data.TRUST_PROXY differs")
def config_edited(site):
    site.edit("ConfigMap/paperclip-config", {"data": {"TRUST_PROXY": "true"}})


@fault("failed drift Deployment ruflo", 'spec.replicas is "0"', "kubectl scale")
def scaled_down_by_hand(site):
    site.kubectl("scale", site.rendered("Deployment/ruflo"), "--replicas=0")


@fault("warning not-deployed ConfigMap ruflo-shell-inventory", "ahead of the cluster", "pulumi up")
def stack_file_edited(site):
    site.deploy("ConfigMap/ruflo-shell-inventory", {"data": {"inventory.yaml": "mise: []"}})


@fault("failed not-deployed IngressRoute ruflo-TAG", "not in the cluster")
def route_deleted(site):
    site.cluster.delete(site.rendered("IngressRoute/ruflo-TAG"))


@fault("failed restore-unfinished Deployment paperclip", "half restored", "restore --app paperclip")
def restore_interrupted(site):
    hold = Hold(site.cluster, "paperclip", site.namespace("paperclip"))
    hold.note(POINT, "5f3c9a1e" * 8)
    hold.note(OVERWRITING, "true")


@fault(
    "failed hermes-install Deployment paperclip",
    "-c hermes-init",
    "rollout restart",
    settings=HERMES,
)
def hermes_missing(site):
    site.containers.missing["paperclip"] = "/paperclip/agent-bin/bin/hermes"


@fault(
    "warning hermes-sessions Deployment paperclip",
    'Tasks: 2. "Scout: A-1, Scout: A-2"',
    "Persist session off",
    "UPDATE agent_task_sessions",
    settings=HERMES,
)
def hermes_sessions_broken(site):
    site.containers.broken_sessions["postgresql"] = "Scout: A-1\nScout: A-2\n"


@fault("warning agent-runs Deployment paperclip", '"failed"', "Connections")
def agent_run_fails(site):
    site.containers.rows["postgresql"] = "failed\n"
    needs_running(site, "paperclip", DATABASE)


def sign_up_says(site, **said):
    site.containers.sign_up |= said
    needs_running(site, "paperclip")


@fault(
    "failed sign-up Deployment paperclip",
    "through IngressRoute",
    "/paperclip-lb can become the admin",
    "paperclip.signUp closed",
    "stackctl bootstrap-admin",
)
def unclaimed_and_open(site):
    sign_up_says(site, bootstrap="bootstrap_pending", refusal="PASSWORD_TOO_SHORT")


@fault(
    "warning sign-up Deployment paperclip",
    "reaches it in the cluster",
    settings={"paperclip": {"route": None, "service": None}},
)
def unclaimed_and_open_to_the_cluster_only(site):
    unclaimed_and_open(site)


@fault("warning sign-up Deployment paperclip", "no admin yet", "stackctl bootstrap-admin")
def unclaimed_and_closed(site):
    sign_up_says(site, bootstrap="bootstrap_pending")


@fault("warning sign-up Deployment paperclip", "Sign-up is open", "paperclip.signUp closed")
def claimed_and_still_open(site):
    sign_up_says(site, refusal="PASSWORD_TOO_SHORT")
