"""The sandbox's runner on rendered objects, with no cluster. A test starts each container."""

import http.client
import json
import os
import secrets
from contextlib import contextmanager
from pathlib import Path
from signal import SIGHUP
from types import SimpleNamespace
from typing import NamedTuple

from stackctl.actions.container import ReadyContainer
from stackctl.live.cluster import Executed
from stackctl.sandbox.ports import Reservations
from stackctl.sandbox.runner import images, probes
from stackctl.sandbox.runner.containers import LocalPod
from stackctl.toolchain import tools
from stackctl.toolchain.cache import ensure
from tests.support.sandbox import wait_for

DATABASE = "paperclip-db-postgresql"
BOOT_SECONDS = 300
_RESERVED = Reservations()


def free_port():
    return _RESERVED[object()]


class PaperclipWithItsHostNames(images.PaperclipImage):
    """Keeps the stack's public URL and host names, for tests that put a proxy in front."""

    def overrides(self, container, env):
        return {"HOST": "127.0.0.1"}


class Node:
    """The runner's `Node`, answered from rendered objects in place of a cluster.

    `secrets` holds each Secret's data by name. `addresses` maps text such as `db.ns.svc:5432` to
    its loopback form.
    """

    def __init__(self, folder, rendered, secrets, programs):
        self.folder, self.rendered, self.secrets = folder, rendered, secrets
        self.search_path = os.pathsep.join([*map(str, programs), os.defpath])
        self.images = images.IMAGES | {"paperclip": PaperclipWithItsHostNames()}
        self.buckets, self.addresses = folder / "buckets", {}
        self._pods, self._ports = {}, Reservations()

    def pod(self, template, claim_templates=None):
        """Returns a new pod, which replaces the last one with the same labels."""
        claims = [
            {"name": name, "persistentVolumeClaim": {"claimName": claim}}
            for name, claim in (claim_templates or {}).items()
        ]
        spec = template["spec"] | {"volumes": [*template["spec"].get("volumes", []), *claims]}
        labels = template["metadata"]["labels"]
        name = "-".join(labels[f"app.kubernetes.io/{key}"] for key in ("name", "component"))
        if earlier := self._pods.get(name):
            earlier.volumes.remove()
        manifest = template | {"spec": spec, "status": {"podIP": "10.244.1.23"}}
        self._pods[name] = LocalPod(self, manifest, self.folder / name, self.images)
        return self._pods[name]

    def data(self, kind, name, pod):
        is_secret = kind == "Secret"
        data = self.secrets.get(name) if is_secret else self.rendered[f"{kind}/{name}"]["data"]
        return data and {key: value.encode() for key, value in data.items()}

    def claim_folder(self, name, pod=None):
        folder = self.folder / "claims" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def local_addresses(self, text):
        for address, loopback in self.addresses.items():
            text = text.replace(address, loopback)
        return text

    def local_port(self, pod, declared):
        return self._ports[str(pod["metadata"]["labels"]), declared]


def new_node(folder, rendered, programs=(), **more_secrets):
    """Returns a `Node` with the generated Secrets, which have new values on every call."""
    generated = {
        DATABASE: {key: secrets.token_hex(16) for key in ("password", "postgres-password")},
        "paperclip-auth": {"BETTER_AUTH_SECRET": secrets.token_hex(24)},
    }
    folder.mkdir(parents=True, exist_ok=True)
    return Node(folder, rendered, generated | more_secrets, [ensure(tools.POSTGRESQL), *programs])


class Server:
    """A long-running container. As a context manager, it stops the container on exit."""

    process = None

    def __init__(self, pod, name):
        self.pod, self.container = pod, pod.container(name)
        self.port = pod.port(self.container.spec["ports"][0]["containerPort"])
        self._log_file = pod.node.folder / f"{name}.log"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()

    @property
    def log(self):
        return self._log_file.read_text()

    def start(self, env=None):
        with self._log_file.open("w") as log:
            self.process = self.container.start(env=env, stdout=log, stderr=log)

        def started():
            assert self.process.poll() is None, self.log
            return self.passes("startupProbe")

        wait_for(started, BOOT_SECONDS)

    def stop(self):
        process, self.process = self.process, None
        process.send_signal(self.container.image.stop_signal)
        try:
            return process.wait(60)
        finally:
            process.send_signal(SIGHUP)

    def passes(self, probe):
        return probes.failure(self.container, self.container.spec[probe]) is None


class Postgres(Server):
    def __init__(self, node):
        stateful_set = node.rendered[f"StatefulSet/{DATABASE}"]
        pod = node.pod(stateful_set["spec"]["template"], {"data": f"data-{DATABASE}-0"})
        super().__init__(pod, "postgresql")
        self.data = Path(self.container.env["PGDATA"])
        host = f"{DATABASE}.{stateful_set['metadata']['namespace']}.svc"
        node.addresses[f"{host}:5432"] = f"127.0.0.1:{self.port}"

    def sql(self, text):
        """Runs SQL as the application's role. Returns the rows, with `|` between the columns."""
        password = self.pod.node.secrets[DATABASE]["password"]
        command = ["psql", "-XAtq", "-h127.0.0.1", "-Upaperclip", "-c", text]
        result = self.container.run(command, {"PGPASSWORD": password})
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()


class Paperclip(Server):
    def __init__(self, node):
        node.search_path = f"{ensure(tools.PAPERCLIP)}{os.pathsep}{node.search_path}"
        pod = node.pod(node.rendered["Deployment/paperclip"]["spec"]["template"])
        super().__init__(pod, "paperclip")
        self.home = self.container.path("/paperclip")
        self.commands = []
        """The command line of each exec, which an API server would write to its audit log."""

    def for_exec(self, env=None):
        """Returns the container as `stackctl` sees it, with no cluster in between."""

        def execute(pod, container, command, stdin, timeout):
            self.commands.append(command)
            done = self.container.run(command, env, stdin=(stdin or "").encode(), timeout=timeout)
            assert "NOT LOOPBACK" not in done.stdout + done.stderr
            return Executed(done.returncode, done.stdout, done.stderr)

        cluster = SimpleNamespace(execute=execute, list=lambda *_: [])
        return ReadyContainer(cluster, self.pod.node.rendered["Deployment/paperclip"], "paperclip")

    def start(self):
        super().start()
        wait_for(lambda: self.health().json["status"] == "ok", BOOT_SECONDS)

    def health(self, host="localhost"):
        return request(self.port, "GET", "/api/health", {"Host": host})


@contextmanager
def running_paperclip(node):
    """Starts the node's database and then its Paperclip, and gives both."""
    with Postgres(node) as database:
        database.start()
        with Paperclip(node) as paperclip:
            paperclip.start()
            yield database, paperclip


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(port, method, path, headers, body=None, timeout=60, tls=None):
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, timeout=timeout, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    )
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()
