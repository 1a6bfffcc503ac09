"""The pods whose programs really run, when the sandbox is started with `--applications`."""

import base64
import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ...toolchain.cache import ensure
from ...toolchain.files import write_whole
from ..control_plane import LOOPBACK
from ..folder import Sandbox, path_without_sandboxes
from ..runner import images, ports
from ..runner.containers import Pod
from ..runner.kubelet_api import Call, KubeletApi
from ..runner.node import CannotStart
from ..runner.supervisor import Supervisor
from ..runner.volumes import delete_folder
from . import pods
from .cluster import Cluster, Object

_SERVICE = re.compile(r"\b([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.cluster\.local)?:(\d+)")


class Applications:
    """The processes behind the pods. Change them only with the cluster's lock held."""

    def __init__(self, sandbox: Sandbox, cluster: Cluster) -> None:
        self.sandbox, self.cluster = sandbox, cluster
        self.images = images.IMAGES if sandbox.runs_applications.exists() else {}
        programs = [str(ensure(tool)) for tool in images.TOOLS] if self.images else []
        # The user's own programs come last, so that agents find their command-line tools.
        own = path_without_sandboxes(os.environ.get("PATH", os.defpath))
        self.search_path = os.pathsep.join([*programs, own])
        self._pods: dict[str, Pod] = {}
        self._supervisors: dict[str, dict[str, Supervisor]] = {}
        self._forwarded: dict[tuple[str, ...], int] = {}
        self._published = ""

    def has_program(self, container: Object) -> bool:
        return images.image_name(container["image"]) in self.images

    def supervisors(self, pod: Object) -> dict[str, Supervisor]:
        """By the name of each container that has been started."""
        return self._supervisors.get(pod["metadata"]["uid"], {})

    def start(self, pod: Object, container: str, restart: str) -> Supervisor:
        uid = pod["metadata"]["uid"]
        if uid not in self._pods:
            node = _Node(self, pod["metadata"]["namespace"])
            self._pods[uid] = Pod(node, pod, self.sandbox.data / "pods" / uid)
        started = Supervisor(
            self._pods[uid].container(container), restart, self.cluster.changed.set
        )
        self._supervisors.setdefault(uid, {})[container] = started
        return started

    def stop(self, uid: str, grace_seconds: float) -> bool:
        """Begin to end a pod's processes. Once all have ended, free its files and return True."""
        supervisors = self._supervisors.get(uid, {}).values()
        for supervisor in supervisors:
            supervisor.stop(grace_seconds)
        if not all(supervisor.ended for supervisor in supervisors):
            return False
        self._supervisors.pop(uid, None)
        if pod := self._pods.pop(uid, None):
            pod.remove()
        return True

    def collect_garbage(self) -> None:
        """End the pods that were deleted by force, and delete the files of deleted volumes."""
        present = {pod["metadata"]["uid"]: pod for pod in self.cluster.all("Pod")}
        for uid, running in list(self._pods.items()):
            if uid not in present:
                self.stop(uid, 0)
            elif pods.finished(present[uid]):
                running.volumes.return_claims()
        for folder in self.sandbox.volumes.glob("*"):
            if not self.cluster.get("PersistentVolume", folder.name):
                delete_folder(folder)

    def serve(self, port: int) -> None:
        """Answer the API server's calls for logs and exec."""
        api = KubeletApi(self.sandbox, port)
        api.is_known = lambda call: call.container in self._called(call)
        api.on_log = lambda call: self._called(call)[call.container].log(call.previous)
        api.on_exec = self._execute

    def _called(self, call: Call) -> dict[str, Supervisor]:
        pod = self.cluster.get("Pod", call.pod, call.namespace)
        return self.supervisors(pod) if pod else {}

    def _execute(self, call: Call) -> tuple[int, str, str]:
        supervisor = self._called(call)[call.container]
        try:
            if "running" not in supervisor.status["state"]:
                raise CannotStart(f"the container {call.container} is not running")
            command = supervisor.container.local_command(call.command)
            done = supervisor.container.run(command, stdin=call.stdin)
        except CannotStart as reason:
            return 126, "", f"{reason}\n"
        return done.returncode, done.stdout, done.stderr

    def service_address(self, name: str, namespace: str, port: str) -> str:
        """A lasting loopback address for a Service's port. The Service need not exist yet."""

        def target() -> int | None:
            spec = (self.cluster.get("Service", name, namespace) or {}).get("spec", {})
            wanted = [it["targetPort"] for it in spec.get("ports", []) if it["port"] == int(port)]
            if not wanted or not (selector := spec.get("selector", {}).items()):
                return None
            return self._ready_port(
                namespace, lambda it: selector <= it["metadata"].get("labels", {}).items(), *wanted
            )

        return self._forward((namespace, name, port), target)

    def workload_url(self, pod: Object) -> str | None:
        """A lasting URL for the first port of a workload's ready pod."""
        namespace, workload = pod["metadata"]["namespace"], pods.workload(pod)
        declared = [port for it in pod["spec"]["containers"] for port in it.get("ports", [])]
        if not workload or not declared:
            return None
        port = declared[0].get("name") or declared[0]["containerPort"]
        target = partial(
            self._ready_port, namespace, lambda it: pods.workload(it) == workload, port
        )
        return f"http://{self._forward((namespace, workload), target)}"

    def publish_urls(self) -> None:
        """Write down where a browser finds each Paperclip that is ready."""
        urls = "".join(
            f"{url}\n"
            for pod in filter(pods.ready, self.cluster.all("Pod"))
            for supervisor in self.supervisors(pod).values()
            if supervisor.container.image is self.images.get("paperclip")
            and not supervisor.ended
            and (url := self.workload_url(pod))
        )
        if urls != self._published:
            write_whole(self.sandbox.urls, urls)
            self._published = urls

    def _forward(self, key: tuple[str, ...], target: Callable[[], int | None]) -> str:
        def locked_target() -> int | None:
            with self.cluster.lock:
                return target()

        with self.cluster.lock:
            if key not in self._forwarded:
                self._forwarded[key] = ports.forward(locked_target)
            return f"{LOOPBACK}:{self._forwarded[key]}"

    def _ready_port(
        self, namespace: str, selects: Callable[[Object], bool], port: int | str
    ) -> int | None:
        for pod in self.cluster.all("Pod"):
            is_candidate = pod["metadata"]["namespace"] == namespace and pods.ready(pod)
            if is_candidate and selects(pod) and pod["metadata"]["uid"] in self._pods:
                return self._pods[pod["metadata"]["uid"]].port(port)
        return None


class _Node:
    """What the runner asks of a node, answered from the API server's objects."""

    def __init__(self, applications: Applications, namespace: str) -> None:
        self._applications, self._namespace = applications, namespace
        self.search_path = applications.search_path
        self.images: Mapping[str, images.Image] = applications.images
        self.buckets = applications.sandbox.data / "buckets"
        self._volumes: dict[str, str] = {}

    def data(self, kind: str, name: str) -> Mapping[str, bytes] | None:
        if not (source := self._applications.cluster.get(kind, name, self._namespace)):
            return None
        encoded = source.get("data" if kind == "Secret" else "binaryData", {})
        text = {} if kind == "Secret" else source.get("data", {})
        decoded = {key: base64.b64decode(value) for key, value in encoded.items()}
        return decoded | {key: value.encode() for key, value in text.items()}

    def claim_folder(self, name: str) -> Path:
        # Remembered, since the claim may be gone by the time that its pod is tidied up.
        if claim := self._applications.cluster.get("PersistentVolumeClaim", name, self._namespace):
            self._volumes.setdefault(name, claim["spec"]["volumeName"])
        return self._applications.sandbox.volumes / self._volumes[name]

    def local_addresses(self, text: str) -> str:
        return _SERVICE.sub(lambda it: self._applications.service_address(*it.groups()), text)

    def public_url(self, pod: Object) -> str | None:
        return self._applications.workload_url(pod)
