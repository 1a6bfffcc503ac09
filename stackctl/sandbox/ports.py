"""Loopback ports for servers that start later, and the forwarding that stands in for Services."""

import socket
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress

LOOPBACK = "127.0.0.1"


class Reservations(dict[Hashable, int]):
    """A mapping that reserves a free loopback port for each new key, until it is closed."""

    def __init__(self) -> None:
        self._held: list[socket.socket] = []

    def __missing__(self, key: Hashable) -> int:
        # Bound but not listening, so a server can still listen on it.
        self._held.append(held := socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind((LOOPBACK, 0))
        return self.setdefault(key, held.getsockname()[1])

    def close(self) -> None:
        for held in self._held:
            held.close()


def forward(target: Callable[[], int | None]) -> int:
    """Opens and returns a port that relays each connection to the port that `target` returns.

    `target` is called for each connection. If it returns None, the connection is closed.
    """
    server = socket.create_server((LOOPBACK, 0))

    def accept() -> None:
        while True:
            client, _ = server.accept()
            threading.Thread(target=_relay, args=(client, target), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(server.getsockname()[1])


def _relay(client: socket.socket, target: Callable[[], int | None]) -> None:
    with client, suppress(OSError):
        if port := target():
            with socket.create_connection((LOOPBACK, port)) as pod:
                back = threading.Thread(target=_copy, args=(pod, client), daemon=True)
                back.start()
                _copy(client, pod)
                back.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
