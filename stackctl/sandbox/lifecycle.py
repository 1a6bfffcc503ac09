"""Starting and stopping a sandbox."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from ..errors import BadInput, Failure
from ..terminal import progress
from ..toolchain import pulumi_programs, tools
from ..toolchain.cache import ensure, in_parallel, locked, long_step
from . import control_plane, crds, fixtures, processes
from .folder import Sandbox, path_without_sandboxes, write_atomically
from .ports import Reservations
from .runner import images
from .runner.node import Object
from .runner.volumes import delete_folder

START_SECONDS = 120


def install_tools(pulumi: Path | None = None, applications: bool = False) -> tuple[Path, Path]:
    """Installs all that a sandbox needs. Returns the control plane's folder, and `pulumi`."""
    search_path = path_without_sandboxes(os.environ.get("PATH", os.defpath))
    programs, pulumi, *_ = in_parallel(
        partial(ensure, tools.CONTROL_PLANE),
        lambda: pulumi or pulumi_programs.find_pulumi(search_path),
        pulumi_programs.find_provider,
        *(partial(ensure, tool) for tool in images.TOOLS if applications),
    )
    return programs, pulumi


def is_running(sandbox: Sandbox) -> bool:
    """Returns whether the sandbox has finished starting and all of its processes are alive."""
    return sandbox.ready.exists() and all(r.process() for r in processes.recorded(sandbox))


def start(
    sandbox: Sandbox,
    crd_folder: Path | None = None,
    owner: int | None = None,
    *,
    pulumi: Path | None = None,
    applications: bool = False,
) -> bool:
    """Starts a sandbox, unless it is running. Returns whether it was started.

    `crd_folder` holds CRDs to install. If `owner` is a process id, the sandbox ends when that
    process does. `pulumi` is the engine to use, in place of the one on PATH or in the cache. With
    `applications`, Paperclip, PostgreSQL and restic really run.
    """
    definitions = crds.definitions(crd_folder)
    _mark_folder(sandbox)
    with locked(sandbox.marker, "starting or stopping this sandbox"):
        if is_running(sandbox):
            return False
        _discard(sandbox)
        try:
            programs = _prepare_folder(sandbox, pulumi, applications)
            with long_step("Starting the sandbox (about 10 s)"), closing(Reservations()) as ports:
                commands = control_plane.configure(sandbox, programs, ports)
                arguments = [sandbox.root, ports["extender"], ports["kubelet"], owner or ""]
                commands["standins"] = _python_module("standins", *arguments)
                _boot(sandbox, commands, [*definitions, *fixtures.objects(ports["kubelet"])])
        except BaseException:
            _discard(sandbox)
            raise
    if kinds := crds.unvalidated_kinds(definitions):
        progress(
            f"These custom kinds accept any spec, even a misspelt one: {', '.join(kinds)}. "
            "To validate them, start with `--crds DIR`, a folder of their real definitions."
        )
    return True


def stop(sandbox: Sandbox) -> bool:
    """Ends the processes and discards all but their logs. Returns whether any was running."""
    if not sandbox.marker.exists():
        return False
    with locked(sandbox.marker, "starting or stopping this sandbox"):
        was_running = any(record.process() for record in processes.recorded(sandbox))
        _discard(sandbox)
    return was_running


def stand_in_for(sandbox: Sandbox, context: str) -> None:
    """Records which real cluster the sandbox stands in for, and refuses a second one.

    Stacks that are meant for different clusters may use the same object names, and would collide.
    """
    record = sandbox.data / "context"
    if not record.exists():
        write_atomically(record, context)
    if (current := record.read_text(encoding="utf-8")) != context:
        raise Failure(
            f"the sandbox stands in for the cluster {current}, and this stack is for {context}. "
            "Discard it first, with `stackctl sandbox stop`."
        )


def _mark_folder(sandbox: Sandbox) -> None:
    """Marks the folder as a sandbox's. Refuses one with other files, which `stop` could delete."""
    try:
        sandbox.root.mkdir(parents=True, exist_ok=True)
        if any(sandbox.root.iterdir()) and not sandbox.marker.exists():
            raise BadInput(f"{sandbox.root} holds other files: a sandbox needs a folder of its own")
        sandbox.marker.touch()
    except OSError as error:
        raise BadInput(f"cannot keep a sandbox in {sandbox.root}: {error.strerror}") from error
    (sandbox.root / ".gitignore").write_text("*\n")


def _discard(sandbox: Sandbox) -> None:
    processes.end(processes.recorded(sandbox))
    for folder in (sandbox.data, sandbox.bin):
        delete_folder(folder)


def _prepare_folder(sandbox: Sandbox, pulumi: Path | None, applications: bool) -> Path:
    programs, pulumi = install_tools(pulumi, applications)
    for folder in (sandbox.data, sandbox.backend, sandbox.bin, sandbox.logs):
        folder.mkdir(mode=0o700, exist_ok=True)
    if applications:
        sandbox.runs_applications.touch()
    pulumi_programs.link_provider(sandbox.pulumi_home)
    write_atomically(sandbox.passphrase, secrets.token_hex(24))
    (sandbox.bin / "kubectl").symlink_to(programs / "kubectl")
    shim = shlex.join(_python_module("pulumi_shim", sandbox.root, pulumi))
    write_atomically(sandbox.bin / "pulumi", f'#!/bin/sh\nexec {shim} "$@"\n', mode=0o755)
    return programs


def _boot(sandbox: Sandbox, commands: dict[str, list[str]], items: list[Object]) -> None:
    """Launches the processes, and creates the given objects once the API server answers."""
    # etcd would read any ETCD_* variable as a flag.
    environment = {k: v for k, v in sandbox.environment(os.environ).items() if k[:5] != "ETCD_"}

    def launch(*names: str) -> None:
        for name in names:
            processes.launch(sandbox, name, commands[name], environment)

    def kubectl(*arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(sandbox.bin / "kubectl"), *arguments]
        return subprocess.run(command, env=environment, input=text, capture_output=True, text=True)

    def answers(path: str) -> Callable[[], bool]:
        return lambda: kubectl("get", "--raw", path).returncode == 0

    launch("etcd", "kube-apiserver")
    _wait(sandbox, "the API server", answers("/readyz"))
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    created = kubectl("create", "--validate=false", "--filename=-", text=manifest)
    if created.returncode:
        raise Failure(f"the API server refused the sandbox's objects:\n{created.stderr}")
    # These start after the CRDs exist, or the garbage collector misses them for half a minute.
    launch("kube-controller-manager", "kube-scheduler", "standins")
    _wait(sandbox, "the stand-ins", sandbox.standins_ready.exists)
    _wait(sandbox, "the controllers", answers("/api/v1/namespaces/default/serviceaccounts/default"))
    sandbox.ready.touch()


def _wait(sandbox: Sandbox, what: str, done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not done():
        for record in processes.recorded(sandbox):
            if not record.process():
                log = sandbox.logs / f"{record.name}.log"
                ending = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
                raise Failure(f"{record.name} stopped. {log} ends:\n{ending}")
        if time.monotonic() > deadline:
            raise Failure(f"{what} did not start in {START_SECONDS} s: see {sandbox.logs}")
        time.sleep(0.25)


def _python_module(name: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.{name}", *map(str, arguments)]
