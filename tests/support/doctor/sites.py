"""Copies of frank, side by side in one sandbox, and the means to break them."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from agent_stack.components.core.patches import merge
from stackctl.live.cluster import POD, Kind
from stackctl.live.sign_up import PROBE
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.sandbox import DISTANT_SCHEDULE, wait_for
from tests.support.stacks import LITELLM_AGENTS, settings_of, write_stack

PULUMI = "pulumi-kubernetes-0a1b2c3d"
APPLICATIONS = ("paperclip", "ruflo")
DATABASE = "paperclip-db-postgresql"
BACKUP = {
    "backup": {"bucket": "backups", "endpoint": "https://s3.example.test"}
    | {"schedule": DISTANT_SCHEDULE}
    | {key: {"store": "BACKUP"} for key in ("password", "accessKeyId", "secretAccessKey")}
}
HERMES = {"paperclip": {"litellmAgents": LITELLM_AGENTS}}
_SMALL = {"requests": {"cpu": "10m", "memory": "64Mi"}}


def ago(**span):
    return f"{datetime.now(UTC) - timedelta(**span):%Y-%m-%dT%H:%M:%SZ}"


def cgroup(limit=4 * 2**30, oom=0, oom_kill=0):
    return f"{limit}\nlow 0\nhigh 0\nmax {oom * 90}\noom {oom}\noom_kill {oom_kill}\n"


@dataclass
class Containers:
    """What a kubelet would answer, by container or mount path."""

    logs: dict = field(default_factory=dict)
    previous_logs: dict = field(default_factory=dict)
    cgroups: dict = field(default_factory=dict)
    used: dict = field(default_factory=dict)
    rows: dict = field(default_factory=dict)
    broken_sessions: dict = field(default_factory=dict)
    missing: dict = field(default_factory=dict)
    sign_up: dict = field(default_factory=dict)

    def __or__(self, other):
        return Containers(**{key: own | vars(other)[key] for key, own in vars(self).items()})

    def log(self, container, previous):
        return (self.previous_logs if previous else self.logs).get(container, "listening\n")

    def execute(self, container, command):
        if command[0] == "cat":
            return 0, self.cgroups.get(container, cgroup()), ""
        if command[0] == "stat":
            free = 100 - self.used.get(command[-1], 10)
            return 0, f"100 {free} {free} 1000 900\n", ""
        if command[0] == "test":
            return int(command[-1] == self.missing.get(container)), "", ""
        if command == PROBE:
            closed = {"bootstrap": "ready", "refusal": "EMAIL_PASSWORD_SIGN_UP_DISABLED"}
            return 0, json.dumps(closed | {"disabled": True} | self.sign_up), ""
        if "agent_task_sessions" in command[-1]:
            return 0, self.broken_sessions.get(container, ""), ""
        return 0, self.rows.get(container, "succeeded\n"), ""


class Site:
    """One copy of frank. Its names contain its `tag`, and its addresses start with `network`."""

    def __init__(self, number, folder, applications=APPLICATIONS, changes=None):
        self.tag, self.network = f"site{number:03}", f"198.18.{number}."
        settings = json.dumps(merge(self._settings(applications), changes or {}))
        self.file = folder / f"Pulumi.{self.tag}.yaml"
        write_stack(self.file, json.loads(settings.replace("TAG", self.tag)))
        self.rendering = render(find_stack(None, self.file))
        self.containers = Containers()
        self.sandbox = self.cluster = None

    def _settings(self, applications):
        own = {
            "cluster": {"context": "sandbox"},
            "secretStore": {"name": "store-TAG"},
            "paperclip": {
                "service": {"address": f"{self.network}1"},
                "database": {"resources": _SMALL},
            },
            "ruflo": {"shell": {"service": {"address": f"{self.network}2"}, "resources": _SMALL}},
        }
        for name in APPLICATIONS:
            own[name] |= {
                "namespace": f"{name}-TAG",
                "route": {"name": f"{name}-TAG"},
                "resources": _SMALL,
            }
        block = {"start": "198.18.0.1", "stop": "198.18.255.254"}
        pool = {"name": "pool", "apiVersion": "cilium.io/v2alpha1", "blocks": [block]}
        settings = settings_of("frank", **own) | {"ipPool": pool}
        return {k: v for k, v in settings.items() if k in applications or k not in APPLICATIONS}

    def namespace(self, name):
        return f"{name.removeprefix('data-').partition('-')[0]}-{self.tag}"

    def rendered(self, target):
        kind, name = target.replace("TAG", self.tag).split("/")
        objects = self.rendering.objects
        return next(it for it in objects if (it["kind"], it["metadata"]["name"]) == (kind, name))

    def live(self, target):
        return self.cluster.live(self.rendered(target))

    def kubectl(self, verb, obj, *options):
        metadata = obj["metadata"]
        scope = ("-n", metadata.get("namespace", "default"))
        self.sandbox.kubectl(verb, obj["kind"], metadata["name"], *scope, *options)

    def edit(self, target, patch, *options):
        """Patches an object manually, as the field manager `kubectl-patch`."""
        self.kubectl("patch", self.rendered(target), "-p", json.dumps(patch), *options)

    def annotate(self, target, **faults):
        names = {f"sandbox.agent-stack/{k.replace('_', '-')}": v for k, v in faults.items()}
        self.cluster.patch(self.rendered(target), {"metadata": {"annotations": names}})

    def deploy(self, target, patch):
        """Applies a changed object as Pulumi, as if an earlier stack file had been deployed."""
        self.cluster.apply(merge(self.rendered(target), patch), manager=PULUMI, force=True)

    def secret(self, name):
        metadata = {"name": name, "namespace": self.namespace(name)}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}

    def set_status(self, obj, **status):
        patch = json.dumps({"status": status})
        self.kubectl("patch", obj, "--subresource=status", "--type=merge", "-p", patch)

    def pod(self, workload):
        kind = "StatefulSet" if workload == DATABASE else "Deployment"
        labels = self.rendered(f"{kind}/{workload}")["spec"]["selector"]["matchLabels"]
        return wait_for(lambda: self.cluster.list(POD, self.namespace(workload), labels))[0]

    def restart(self, workload):
        self.cluster.delete(self.pod(workload))

    def set_container(self, workload, name, **status):
        pod = self.pod(workload)
        lists = {
            key: [each | status if each["name"] == name else each for each in pod["status"][key]]
            for key in pod["status"].keys() & {"initContainerStatuses", "containerStatuses"}
        }
        is_ready = all(each["ready"] for listed in lists.values() for each in listed)
        self.set_status(pod, **lists, conditions=[{"type": "Ready", "status": str(is_ready)}])
        return pod

    def crash(self, workload, name, log="", *, code=1, reason="Error", minutes_ago=1):
        self.containers.previous_logs[name] = f"starting\n{log}\n"
        end = {"exitCode": code, "reason": reason, "finishedAt": ago(minutes=minutes_ago)}
        return self.set_container(
            workload,
            name,
            ready=False,
            restartCount=4,
            state={"waiting": {"reason": "CrashLoopBackOff"}},
            lastState={"terminated": end},
        )

    def event(self, obj, reason, message, container=None, when=None):
        about = {key: obj["metadata"].get(key) for key in ("name", "namespace", "uid")}
        if container:
            about["fieldPath"] = f"spec.containers{{{container}}}"
        metadata = {"generateName": f"{self.tag}-", "namespace": about["namespace"] or "default"}
        self.cluster.create(
            {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "type": "Warning"}
            | {"involvedObject": about | {"kind": obj["kind"]}, "reason": reason}
            | {"message": message, "lastTimestamp": when or ago(minutes=1)}
        )

    def node(self, name):
        return self.cluster.get(Kind("v1", "Node", namespaced=False), name)
