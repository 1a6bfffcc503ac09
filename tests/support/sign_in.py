"""What stands between a user and an API server: client certificates, and proxies on loopback."""

import contextlib
import socket
import socketserver
import threading
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


class Pair(NamedTuple):
    certificate: str
    key: str


class Authority:
    """Signs client certificates for the group system:masters."""

    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.certificate = self._sign("CN=authority", self._key, is_authority=True)

    def issue(self, user):
        key = ec.generate_private_key(ec.SECP256R1())
        text = key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return Pair(self._sign(f"CN={user},O=system:masters", key), text.decode())

    def _sign(self, subject, key, is_authority=False):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=authority"),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM).decode()


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        if self.rfile.read(1) == b"\x05":
            self.request.recv(self.rfile.read(1)[0], socket.MSG_WAITALL)
            self.wfile.write(b"\x05\x00")
            self.request.recv(10, socket.MSG_WAITALL)  # A request for an IPv4 address.
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        else:
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            threading.Thread(target=_copy, args=(upstream, self.request), daemon=True).start()
            _copy(self.request, upstream)


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def proxy_to(port):
    """Gives the port of an HTTP and SOCKS5 proxy that leads every request to one loopback port."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as server:
        server.target, server.daemon_threads = port, True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
