"""The connection behind an exec, which is safe to close while another thread reads from it.

The WebSocket client reads in a background thread, and closes the socket without waiting for that
thread. The next connection gets the same file descriptor, and the late reader breaks its TLS.
"""

import contextlib
import socket
import threading
from typing import Any


class ExecStream:
    """Wraps the network stream of a response that has switched protocols."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._reading, self._writing = threading.Lock(), threading.Lock()

    def read(self, max_bytes: int) -> bytes:
        with self._reading:
            return bytes(self._stream.read(max_bytes))

    def write(self, data: bytes) -> None:
        with self._writing:
            self._stream.write(data)

    def close(self) -> None:
        # This wakes the reader. A TLS socket's own `shutdown` would also switch off its TLS.
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._stream.get_extra_info("socket"), socket.SHUT_RDWR)
        with self._reading, self._writing:
            self._stream.close()
