"""A pod and its containers, with local paths and ports in place of their own."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import SIGHUP, Signals
from subprocess import DEVNULL, PIPE, CompletedProcess
from types import MappingProxyType
from typing import Any
from weakref import WeakSet

from agent_stack.policies.kube.image_reference import parse_image

from ...toolchain.cache import Tool, ensure
from . import variables
from .node import Node, Object
from .volumes import Volumes

LOOPBACK_ONLY = Path(__file__).with_name("loopback-only.cjs")
Command = Sequence[str | int | Path]
# PostgreSQL refuses to run as root, and no file's mode would stop root.
_NOT_ROOT = ["unshare", "--user", "--map-user=nobody", "--map-group=1"] if os.geteuid() == 0 else []
_OWN_ADDRESS = re.compile(r"\b(127\.0\.0\.1|localhost):(\d+)")


class LocalPod:
    """A pod that runs as local processes.

    Creating one empties its folder, writes its volumes there, and reserves a loopback port for each
    container port. `images` holds the stand-in for each image, by its `image_name`.
    """

    def __init__(
        self, node: Node, manifest: Object, folder: Path, images: Mapping[str, "Image"]
    ) -> None:
        self.node, self.manifest, self.folder, self.images = node, manifest, folder, images
        self.spec: Object = manifest["spec"]
        self.volumes = Volumes(node, manifest, folder)
        specs = [*self.spec.get("initContainers", []), *self.spec["containers"]]
        self.containers = [LocalContainer(self, spec) for spec in specs]
        declared = [port for spec in specs for port in spec.get("ports", [])]
        self._ports: dict[int | str, int] = {
            port[field]: node.local_port(manifest, int(port["containerPort"]))
            for port in declared
            for field in port.keys() & {"name", "containerPort"}
        }

    def container(self, name: str) -> "LocalContainer":
        return next(each for each in self.containers if each.name == name)

    def port(self, declared: int | str) -> int | None:
        """Returns the loopback port for a container port, which is given by name or by number."""
        return self._ports.get(int(declared) if str(declared).isdecimal() else declared)


class LocalContainer:
    """One container of a pod. A command that is run in it gets the variables of its last start."""

    def __init__(self, pod: LocalPod, spec: Object) -> None:
        self.pod, self.spec = pod, spec
        self.name: str = spec["name"]
        self.image = pod.images.get(image_name(spec["image"]), Image())
        self.tag = parse_image(spec["image"]).tag or ""
        self.layer = pod.folder / "layers" / self.name
        """The folder for what the container writes outside its volumes. A restart discards it."""
        self.folder = pod.volumes.working_folder(spec)
        """The container's working directory on this machine."""
        self._env_at_start: dict[str, str] | None = None
        self._processes: WeakSet[subprocess.Popen[bytes]] = WeakSet()
        self._lock = threading.Lock()

    @property
    def variables(self) -> dict[str, str]:
        """The variables that the manifest sets, with their paths and addresses unchanged."""
        return variables.resolve(self.pod.node, self.pod.manifest, self.spec)

    @property
    def env(self) -> dict[str, str]:
        """The process's environment, with local paths and addresses in place of the pod's."""
        if self._env_at_start is not None:
            return dict(self._env_at_start)
        env = {"AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in {**self.image.variables, **self.variables}.items():
            if name in self.image.folder_variables:
                env[name] = str(self.path(value))
            else:
                env[name] = self._local_word(value) if "PORT" in name else self.local(value)
        # A release is installed when a container first needs it, as an image would be pulled.
        programs = str(ensure(tool)) if (tool := self.image.tool(self.tag)) else None
        folders = [env.get("PATH"), programs, self.pod.node.search_path]
        env["PATH"] = os.pathsep.join(filter(None, folders))
        return env | self.image.overrides(self, env)

    def path(self, path: str) -> Path:
        """Returns where a path in the container lies on this machine."""
        return self._mounted(path) or self.layer / path.lstrip("/")

    def local(self, text: str) -> str:
        """Returns the text with a mounted path or a known address replaced by its local form."""
        if mounted := self._mounted(text):
            return str(mounted)
        text = _OWN_ADDRESS.sub(lambda it: f"{it[1]}:{self.pod.port(it[2]) or it[2]}", text)
        return self.pod.node.local_addresses(text)

    def local_command(self, words: Sequence[str]) -> list[str]:
        """Returns a command with its paths, addresses and ports replaced by their local forms."""
        return [self._local_word(word) for word in words]

    def arguments(self, command: Command | None = None) -> list[str]:
        """Returns the command line of the container's main process, or of the given command."""
        if command is None:
            known = self.variables
            given, args = (
                self.local_command([variables.expand(it, known) for it in self.spec.get(field, [])])
                for field in ("command", "args")
            )
            command = [*given, *args] if given else self.image.entrypoint(self, args)
        words = [str(word) for word in command]
        if words and Path(words[0]).name == "node":  # Keeps a Node.js program on loopback.
            words[1:1] = ["--require", str(LOOPBACK_ONLY)]
        return [*_NOT_ROOT, *words]

    def start(
        self, command: Command | None = None, env: Mapping[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[bytes]:
        """Starts the main process, or the given command. SIGHUP kills it and its descendants."""
        if command is None:
            self._env_at_start = None
            self._env_at_start = self.env
        self.pod.volumes.attach(self.spec)
        self.image.prepare(self)
        init = [sys.executable, "-I", str(Path(__file__).with_name("init.py")), str(os.getpid())]
        streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | options
        process = subprocess.Popen(
            [*init, *self.arguments(command)],
            env={**self.env, **(env or {})},
            cwd=self.folder,
            start_new_session=True,
            **streams,
        )
        with self._lock:
            self._processes.add(process)
        return process

    def kill(self) -> None:
        """Ends the main process, and every command that was run in the container."""
        with self._lock:
            processes = list(self._processes)
        for process in processes:
            process.send_signal(SIGHUP)
            process.wait()

    def run(
        self,
        command: Command | None = None,
        env: Mapping[str, str] | None = None,
        *,
        stdin: bytes = b"",
        timeout: float | None = None,
    ) -> CompletedProcess[str]:
        """Runs a command as `start` does, and waits for it. Kills it after the timeout."""
        with self.start(command, env, stdin=PIPE) as process:
            try:
                outputs = process.communicate(stdin, timeout)
            except subprocess.TimeoutExpired:
                process.send_signal(SIGHUP)
                outputs = process.communicate()
        return CompletedProcess(process.args, process.returncode, *map(os.fsdecode, outputs))

    def _local_word(self, word: str) -> str:
        port = self.pod.port(word) if word.isdecimal() else None
        return str(port) if port else self.local(word)

    def _mounted(self, text: str) -> Path | None:
        places = self.pod.volumes.mounts(self.spec)
        if folder := self.spec.get("workingDir", "").rstrip("/"):
            places.setdefault(folder, self.folder)
        for path in sorted(places, key=len, reverse=True):
            if text == path or text.startswith(f"{path}/"):
                return places[path] / text.removeprefix(path).lstrip("/")
        return None


class Image:
    """The base of the image stand-ins: no entrypoint, and programs from the node's PATH."""

    stop_signal = Signals.SIGTERM
    variables: Mapping[str, str] = MappingProxyType({})
    """The variables built into the image, which a pod may override."""
    folder_variables: tuple[str, ...] = ("HOME", "TMPDIR")
    """The variables that name a writable folder. Each gets a local path, even outside a volume."""

    def tool(self, tag: str) -> Tool | None:
        """Returns the tool with the programs of this tag, if they differ from tag to tag."""
        return None

    def entrypoint(self, container: LocalContainer, args: list[str]) -> list[str]:
        """Returns the command line of a container that sets no `command`."""
        return args

    def overrides(self, container: LocalContainer, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that must differ on this machine, whatever the pod sets."""
        return {}

    def prepare(self, container: LocalContainer) -> None:
        """Creates the files and folders that the real image would already have."""
        for name, value in container.env.items():
            if name in ("HOME", "TMPDIR"):
                Path(value).mkdir(parents=True, exist_ok=True)


def image_name(reference: str) -> str:
    """Returns the last part of an image's repository name, which is the same in any mirror."""
    return re.split("[:@]", reference.partition("@")[0].rpartition("/")[2])[0]
