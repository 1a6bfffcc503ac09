"""The part of a kubelet that the API server calls: logs and exec."""

import json
import os
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, BytesMessage, CloseConnection

from .. import processes
from ..folder import Sandbox
from ..ports import LOOPBACK

# The channels of Kubernetes' streaming protocol. Each message begins with one of these bytes.
_STDOUT, _STDERR, _STATUS, _CLOSE = 1, 2, 3, 255
_MESSAGE_BYTES = 32_000
_NOT_FOUND = (127, "", "not found")


@dataclass(frozen=True)
class KubeletRequest:
    """A request from the API server for a container's log, or to run a command in it."""

    namespace: str
    pod: str
    container: str
    previous: bool = False
    command: tuple[str, ...] = ()
    stdin: bytes = b""


class KubeletApi(ThreadingHTTPServer):
    """A loopback server that starts when it is created, and calls `on_log` and `on_exec`."""

    # The doctor's parallel execs overflow the default of 5, and are retried a second later.
    request_queue_size = socket.SOMAXCONN

    def __init__(self, sandbox: Sandbox, port: int = 0) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self._sandbox = sandbox
        self.is_known: Callable[[KubeletRequest], bool] = lambda call: True
        self.on_log: Callable[[KubeletRequest], str] = lambda call: ""
        self.on_exec: Callable[[KubeletRequest], tuple[int, str, str]] = lambda _: _NOT_FOUND
        """Runs a command, and returns its exit status, stdout and stderr."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sandbox.certificate, sandbox.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Accepts only the API server. Otherwise any user of this machine could run commands."""
        return any(
            connection.laddr == client_address
            for record in processes.recorded(self._sandbox)
            if record.name == "kube-apiserver" and (process := record.process())
            for connection in process.net_connections("tcp4")
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: KubeletApi

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        verb, namespace, pod, container, *_ = [*url.path.strip("/").split("/"), "", "", ""]
        query = parse_qs(url.query, keep_blank_values=True)
        call = KubeletRequest(namespace, pod, container, previous=query.get("previous") == ["true"])
        is_websocket = self.headers.get("Upgrade", "").lower() == "websocket"
        if container and not self.server.is_known(call):
            self._refuse(f"the sandbox runs no process for the container {container}")
        elif verb == "containerLogs":
            self._reply(HTTPStatus.OK, self._log(call, query))
        elif verb == "exec" and is_websocket and query.get("tty") != ["1"]:
            self._exec(replace(call, command=tuple(query["command"])), query)
        else:
            self._refuse("the sandbox serves only logs, and exec without a terminal")

    # A client whose WebSocket was refused tries again with a POST, and must be told the same.
    do_POST = do_GET

    def _refuse(self, reason: str) -> None:
        self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, reason.encode())

    def _reply(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _log(self, call: KubeletRequest, query: dict[str, list[str]]) -> bytes:
        lines = os.fsencode(self.server.on_log(call)).splitlines(keepends=True)
        wanted = int(query.get("tailLines", [str(len(lines))])[0])
        return b"".join(lines[max(len(lines) - wanted, 0) :])

    def _exec(self, call: KubeletRequest, query: dict[str, list[str]]) -> None:
        socket = WSConnection(ConnectionType.SERVER)
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        socket.initiate_upgrade_connection(headers, self.path)
        self.wfile.write(socket.send(AcceptConnection(subprotocol="v5.channel.k8s.io")))
        self.close_connection = True
        stdin = b"".join(self._stdin(socket)) if query.get("input") == ["1"] else b""
        code, stdout, stderr = self.server.on_exec(replace(call, stdin=stdin))
        for channel, text in ((_STDOUT, stdout), (_STDERR, stderr), (_STATUS, _status(code))):
            data = os.fsencode(text)
            for start in range(0, len(data), _MESSAGE_BYTES):
                message = bytes([channel]) + data[start : start + _MESSAGE_BYTES]
                self.wfile.write(socket.send(BytesMessage(message)))
        self.wfile.write(socket.send(CloseConnection(1000)))

    def _stdin(self, socket: WSConnection) -> Iterator[bytes]:
        message = b""
        while data := self.rfile.read1():
            socket.receive_data(data)
            for event in socket.events():
                if isinstance(event, BytesMessage):
                    message += event.data
                    if event.message_finished:
                        if message[0] == _CLOSE:
                            return
                        yield message[1:]
                        message = b""

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since a request's path holds the command that was run."""


def _status(code: int) -> str:
    if not code:
        return json.dumps({"status": "Success"})
    details = {"causes": [{"reason": "ExitCode", "message": str(code)}]}
    return json.dumps({"status": "Failure", "reason": "NonZeroExitCode", "details": details})
