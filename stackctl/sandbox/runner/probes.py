"""A container's probes and hooks, sent as the kubelet sends them."""

import http.client
import socket
import time
from contextlib import closing

from ..ports import LOOPBACK
from .containers import LocalContainer
from .node import Object


def failure(container: LocalContainer, probe: Object) -> str | None:
    """Runs a probe or a hook once. Returns why it failed, or None if it passed."""
    timeout = probe.get("timeoutSeconds", 1)
    if action := probe.get("sleep"):
        time.sleep(action["seconds"])
        return None
    if action := probe.get("exec"):
        done = container.run(container.local_command(action["command"]), timeout=timeout)
        output = (done.stdout + done.stderr).strip()
        return (output or f"exit status {done.returncode}") if done.returncode else None
    action = probe.get("httpGet") or probe.get("tcpSocket") or probe["grpc"]
    refused = f"dial tcp {_address(container, action)}: connect: connection refused"
    if not (port := container.pod.port(action["port"])):
        return refused
    try:
        if "httpGet" in probe:
            return _get(container, action, port, timeout)
        socket.create_connection((LOOPBACK, port), timeout).close()
    except TimeoutError:
        return "context deadline exceeded"
    except (OSError, http.client.HTTPException):
        return refused
    return None


def _get(container: LocalContainer, action: Object, port: int, timeout: float) -> str | None:
    headers = {"Host": _address(container, action), "User-Agent": "kube-probe/1.34"}
    headers |= {each["name"].title(): each["value"] for each in action.get("httpHeaders", [])}
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=timeout)) as connection:
        connection.request("GET", action.get("path", "/"), headers=headers)
        status = connection.getresponse().status
    return None if 200 <= status < 400 else f"HTTP probe failed with statuscode: {status}"


def _address(container: LocalContainer, action: Object) -> str:
    """Returns the pod's IP and container port, as they appear in a kubelet's probe messages."""
    numbers = {it.get("name"): it["containerPort"] for it in container.spec.get("ports", [])}
    host = container.pod.manifest["status"]["podIP"]
    return f"{host}:{numbers.get(action['port'], action['port'])}"


class Prober:
    """Runs one of a container's probes on its schedule, and counts its consecutive failures."""

    def __init__(self, container: LocalContainer, kind: str) -> None:
        self.kind = kind
        self._container, self._probe = container, container.spec.get(f"{kind}Probe")
        self.passing = self._probe is None
        self.gave_up = False
        """True once the probe has failed `failureThreshold` times in a row."""
        self._failures = 0
        settings = self._probe or {}
        self._period = settings.get("periodSeconds", 10)
        self._first = time.monotonic() + settings.get("initialDelaySeconds", 0)
        self._due = max(self._first, time.monotonic() + self._period)

    def poll(self) -> str | None:
        """Runs the probe if it is due. Returns why it failed, if the failure counts.

        Until the probe passes, it also runs between its periods, so that a start is noticed at
        once. Those extra failures do not count towards `failureThreshold`.
        """
        now = time.monotonic()
        counts = now >= self._due
        if not self._probe or now < self._first or (self.passing and not counts):
            return None
        if counts:
            self._due = now + self._period
        if not (cause := failure(self._container, self._probe)):
            self.passing, self.gave_up, self._failures = True, False, 0
        elif counts:
            self._failures += 1
            self.gave_up = self._failures >= self._probe.get("failureThreshold", 3)
            self.passing &= not self.gave_up
        return cause if counts else None
