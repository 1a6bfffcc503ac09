"""The pods whose programs really run, when the sandbox is started with `--applications`."""

import base64
import itertools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ...toolchain.cache import ensure
from ..folder import Sandbox, path_without_sandboxes, write_atomically
from ..ports import LOOPBACK, Reservations, forward
from ..runner import images
from ..runner.containers import LocalPod, image_name
from ..runner.kubelet_api import KubeletApi, KubeletRequest
from ..runner.node import CannotStart, Object
from ..runner.supervisor import Supervisor
from ..runner.volumes import delete_folder
from . import pods, storage
from .cluster import ClusterCache

_SERVICE = re.compile(r"\b([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.cluster\.local)?:(\d+)")


class Applications:
    """The processes behind the pods, and the runner's `Node` for them.

    Change them only with the cluster's lock held.
    """

    def __init__(self, sandbox: Sandbox, cluster: ClusterCache) -> None:
        self.sandbox, self.cluster = sandbox, cluster
        self.images = images.IMAGES if sandbox.runs_applications.exists() else {}
        programs = [str(ensure(tool)) for tool in images.TOOLS] if self.images else []
        # The user's own programs come last, so that agents find their command-line tools.
        own = path_without_sandboxes(os.environ.get("PATH", os.defpath))
        self.search_path = os.pathsep.join([*programs, own])
        self.buckets = sandbox.data / "buckets"
        self._pods: dict[str, LocalPod] = {}
        self._supervisors: dict[str, dict[str, Supervisor]] = {}
        self._forwarded: dict[tuple[str, ...], int] = {}
        self._reserved = Reservations()
        self._published = ""

    def has_program(self, container: Object) -> bool:
        """Returns whether the sandbox can run the container's image."""
        return image_name(container["image"]) in self.images

    def data(self, kind: str, name: str, pod: Object) -> Mapping[str, bytes] | None:
        if not (source := self.cluster.get(kind, name, pod["metadata"]["namespace"])):
            return None
        encoded = source.get("data" if kind == "Secret" else "binaryData", {})
        text = {} if kind == "Secret" else source.get("data", {})
        decoded = {key: base64.b64decode(value) for key, value in encoded.items()}
        return decoded | {key: value.encode() for key, value in text.items()}

    def claim_folder(self, name: str, pod: Object) -> Path:
        if not (volume := storage.volume_of(self.cluster, pod, name)):
            raise CannotStart(f'persistentvolumeclaim "{name}" is not bound')
        return self.sandbox.volumes / str(volume["metadata"]["name"])

    def supervisors(self, pod: Object) -> dict[str, Supervisor]:
        """Returns the supervisor of each of the pod's started containers, by container name."""
        return self._supervisors.get(pod["metadata"]["uid"], {})

    def start(self, pod: Object, container: str, restart: str) -> Supervisor:
        uid = pod["metadata"]["uid"]
        if uid not in self._pods:
            folder = self.sandbox.data / "pods" / uid
            self._pods[uid] = LocalPod(self, pod, folder, self.images)
        started = Supervisor(
            self._pods[uid].container(container), restart, self.cluster.changed.set
        )
        self._supervisors.setdefault(uid, {})[container] = started
        return started

    def stop(self, uid: str, grace_seconds: float) -> bool:
        """Begins to stop a pod. Once its processes have ended, frees its files and returns True."""
        supervisors = self._supervisors.get(uid, {}).values()
        for supervisor in supervisors:
            supervisor.stop(grace_seconds)
        if not all(supervisor.ended for supervisor in supervisors):
            return False
        self._supervisors.pop(uid, None)
        if pod := self._pods.pop(uid, None):
            pod.volumes.remove()
        return True

    def collect_garbage(self) -> None:
        """Ends the pods that were deleted by force, and deletes the files of deleted volumes."""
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
        """Starts answering the API server's requests for logs and exec."""
        api = KubeletApi(self.sandbox, port)
        api.is_known = lambda call: call.container in self._supervisors_for(call)
        api.on_log = lambda call: self._supervisors_for(call)[call.container].log(call.previous)
        api.on_exec = self._execute

    def _supervisors_for(self, call: KubeletRequest) -> dict[str, Supervisor]:
        pod = self.cluster.get("Pod", call.pod, call.namespace)
        return self.supervisors(pod) if pod else {}

    def _execute(self, call: KubeletRequest) -> tuple[int, str, str]:
        supervisor = self._supervisors_for(call)[call.container]
        if "running" not in supervisor.status["state"]:
            return 126, "", f"the container {call.container} is not running\n"
        command = supervisor.container.local_command(call.command)
        done = supervisor.container.run(command, stdin=call.stdin)
        return done.returncode, done.stdout, done.stderr

    def local_addresses(self, text: str) -> str:
        return _SERVICE.sub(lambda it: self._service_address(*it.groups()), text)

    def _service_address(self, *service_port: str) -> str:
        """Returns a stable loopback address for a Service's port. It need not exist yet."""
        with self.cluster.lock:
            if service_port not in self._forwarded:
                self._forwarded[service_port] = forward(lambda: self._endpoint(*service_port))
            return f"{LOOPBACK}:{self._forwarded[service_port]}"

    def local_port(self, pod: Object, declared: int) -> int:
        """Returns a port for a pod. It reuses its predecessor's, so Paperclip's URL is stable."""
        owner = pod["metadata"]["namespace"], pods.workload(pod) or pod["metadata"]["name"]
        taken = {running.port(declared) for running in self._pods.values()}
        choices = (self._reserved[owner, declared, number] for number in itertools.count())
        return next(port for port in choices if port not in taken)

    def publish_urls(self) -> None:
        """Writes the URL of each ready Paperclip to the file that `stackctl sandbox url` prints."""
        urls = "".join(
            f"http://{LOOPBACK}:{container.pod.port(port['containerPort'])}\n"
            for pod in filter(pods.ready, self.cluster.all("Pod"))
            for supervisor in self.supervisors(pod).values()
            if isinstance((container := supervisor.container).image, images.PaperclipImage)
            for port in container.spec.get("ports", [])[:1]
        )
        if urls != self._published:
            write_atomically(self.sandbox.urls, urls)
            self._published = urls

    def _endpoint(self, name: str, namespace: str, port: str) -> int | None:
        """Returns the local port of a ready pod behind a Service's port, if there is one."""
        with self.cluster.lock:
            spec = (self.cluster.get("Service", name, namespace) or {}).get("spec", {})
            targets = [it["targetPort"] for it in spec.get("ports", []) if it["port"] == int(port)]
            selector = spec.get("selector", {}).items()
            for pod in filter(pods.ready, self.cluster.all("Pod")):
                metadata = pod["metadata"]
                is_selected = selector and selector <= metadata.get("labels", {}).items()
                running = self._pods.get(metadata["uid"])
                if targets and running and is_selected and metadata["namespace"] == namespace:
                    return running.port(targets[0])
        return None
