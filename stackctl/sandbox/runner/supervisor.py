"""Keeps one container running, as the kubelet does: probes, restarts, logs and status."""

import os
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...toolchain.sources import Unavailable
from . import probes
from .containers import LocalContainer
from .node import CannotStart, Object, now
from .volumes import delete_folder

_POLL_SECONDS = 0.5
_BACK_OFF_SECONDS = (0, 10, 20, 40, 80, 160, 300)
# A container that has run for this long starts its back-off from the beginning.
_STABLE_SECONDS = 600
_MESSAGE_BYTES = 2048


def container_status(container: Object, state: Object) -> Object:
    """Returns the status of a container that is in this state and has never been restarted."""
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "state": state,
        "lastState": {},
        "ready": "waiting" not in state,
        "started": "running" in state,
        "restartCount": 0,
    }


class Supervisor:
    """Runs a container from a new thread. Calls `changed` after each new status or warning."""

    def __init__(
        self, container: LocalContainer, restart: str, changed: Callable[[], None]
    ) -> None:
        self.container = container
        self.status = container_status(container.spec, {"waiting": {"reason": "ContainerCreating"}})
        self.warnings: list[tuple[str, str]] = []
        """The reason and the message of each Warning event for the container."""
        self._restart, self._changed = restart, changed
        self._grace: float | None = None
        self._stopping, self._wake = threading.Event(), threading.Event()
        self.ended = False
        threading.Thread(target=self._keep_running, daemon=True).start()

    def stop(self, grace_seconds: float) -> None:
        """Begins to stop the container, with no restart. `ended` is true once it has stopped."""
        self._grace = grace_seconds
        self._stopping.set()
        self._wake.set()

    def log(self, previous: bool = False) -> str:
        """Returns the current run's output or, with `previous`, that of the last run to end."""
        run = self.status["restartCount"] - (previous and "running" in self.status["state"])
        file = self._log_file(run)
        return os.fsdecode(file.read_bytes()) if file.exists() else ""

    def _log_file(self, run: int) -> Path:
        return self.container.pod.folder / "logs" / f"{self.container.name}.{run}.log"

    def _report(self, **fields: object) -> None:
        if (status := self.status | fields) != self.status:
            self.status = status
            self._changed()

    def _warn(self, reason: str, message: str) -> None:
        if (reason, message) not in self.warnings:
            self.warnings.append((reason, message))
            self._changed()

    def _keep_running(self) -> None:
        run = crashes = 0
        while True:
            began = time.monotonic()
            ended = {"terminated": self._run_once(run)}
            failed = ended["terminated"]["exitCode"] != 0
            again = self._restart == "Always" or (self._restart == "OnFailure" and failed)
            if not again or self._stopping.is_set():
                self._report(state=ended, ready=False, started=False, restartCount=run)
                break
            crashes = 0 if time.monotonic() - began > _STABLE_SECONDS else crashes
            delay = _BACK_OFF_SECONDS[min(crashes, len(_BACK_OFF_SECONDS) - 1)]
            message = f"back-off {delay}s restarting failed container={self.container.name}"
            state = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
            self._report(state=state, lastState=ended, ready=False, started=False, restartCount=run)
            if delay:
                self._warn("BackOff", f"Back-off restarting failed container {self.container.name}")
            if self._stopping.wait(delay):
                break
            run, crashes = run + 1, crashes + 1
        self.ended = True
        self._changed()

    def _run_once(self, run: int) -> Object:
        """Runs the container until it ends, and returns its `terminated` state."""
        began, file = now(), self._log_file(run)
        try:
            delete_folder(self.container.layer)
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as log:
                process = self.container.start(stdout=log, stderr=log)
        except (CannotStart, Unavailable, OSError, ValueError) as error:
            ended = {"exitCode": 128, "reason": "StartError", "message": str(error)}
            return ended | {"startedAt": began, "finishedAt": now()}
        self._report(state={"running": {"startedAt": began}}, restartCount=run)
        threading.Thread(target=self._wake_after, args=(process,), daemon=True).start()
        self._probe_while_healthy(process)
        self._ask_to_stop(process)
        self.container.kill()
        # The code is negative if the signal came before init.py was ready to forward it.
        code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        ended = {"exitCode": code, "reason": "Error" if code else "Completed"}
        if code and self.container.spec.get("terminationMessagePolicy") == "FallbackToLogsOnError":
            ended["message"] = file.read_bytes()[-_MESSAGE_BYTES:].decode(errors="replace")
        return ended | {"startedAt": began, "finishedAt": now()}

    def _wake_after(self, process: subprocess.Popen[bytes]) -> None:
        process.wait()
        self._wake.set()

    def _probe_while_healthy(self, process: subprocess.Popen[bytes]) -> None:
        kinds = ("startup", "readiness", "liveness")
        startup, readiness, liveness = (probes.Prober(self.container, kind) for kind in kinds)
        while process.returncode is None and not self._stopping.is_set():
            if not startup.passing:
                self._poll(startup)
            if startup.passing:
                self._poll(readiness)
                self._poll(liveness)
            self._report(started=startup.passing, ready=startup.passing and readiness.passing)
            if fatal := next((it.kind for it in (startup, liveness) if it.gave_up), None):
                name = self.container.name
                self._warn("Killing", f"Container {name} failed {fatal} probe, will be restarted")
                return
            if self._wake.wait(_POLL_SECONDS):
                self._wake.clear()

    def _poll(self, prober: probes.Prober) -> None:
        if cause := prober.poll():
            self._warn("Unhealthy", f"{prober.kind.title()} probe failed: {cause}")

    def _ask_to_stop(self, process: subprocess.Popen[bytes]) -> None:
        if process.returncode is not None:
            return
        usual = self.container.pod.spec.get("terminationGracePeriodSeconds", 30)
        grace = usual if self._grace is None else self._grace
        deadline = time.monotonic() + grace
        if grace and (hook := self.container.spec.get("lifecycle", {}).get("preStop")):
            probes.failure(self.container, hook | {"timeoutSeconds": grace})
        process.send_signal(self.container.image.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
