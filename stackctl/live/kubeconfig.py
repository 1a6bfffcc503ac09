"""An HTTP transport that signs in to one context of the user's kubeconfig, as kubectl does."""

import os
import ssl
import tempfile
import threading
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import NamedTuple

import httpx2

from ..errors import BadInput, Unreachable
from .exec_stream import ExecStream
from .kubeconfig_loader import MALFORMED, Loader, Merger

# The loader keeps one table of its temporary files for the whole process.
_LOADER_LOCK = threading.Lock()


class _Session(NamedTuple):
    """A connection pool, with the credentials of one sign-in."""

    client: httpx2.Client
    server_name: str | None
    authorization: str | None
    expiry: datetime | None

    def send(self, request: httpx2.Request) -> httpx2.Response:
        if self.authorization:
            request.headers["Authorization"] = self.authorization
        if self.server_name:
            request.extensions["sni_hostname"] = self.server_name
        response = self.client.send(request, stream=True)
        if response.status_code == httpx2.codes.SWITCHING_PROTOCOLS:
            stream = ExecStream(response.extensions["network_stream"])
            response.extensions = {**response.extensions, "network_stream": stream}
        return response


class ContextTransport(httpx2.BaseTransport):
    """Signs in at the first request, and again when the credentials expire or are refused."""

    def __init__(self, context: str) -> None:
        listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
        self._context, self._config = context, Merger(listed).config
        self._session: _Session | None = None
        contexts = self._config["contexts"] if self._config else ()
        if context not in (each.safe_get("name") for each in contexts):
            raise Unreachable(f"the stack's kube context, {context}, is not in {listed}")
        try:
            loader = Loader(self._config, context)
        except MALFORMED:
            raise BadInput(f"{listed} lacks the cluster or the user of {context}") from None
        self.server: str = loader.server
        self.namespace: str = loader.current_context["context"].get("namespace") or "default"

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        session = self._current_session()
        response = session.send(request)
        if response.status_code != httpx2.codes.UNAUTHORIZED:
            return response
        response.close()
        return self._current_session(refused=session).send(request)

    def _current_session(self, refused: _Session | None = None) -> _Session:
        with _LOADER_LOCK:
            session = self._session
            has_expired = session and session.expiry and session.expiry <= datetime.now(UTC)
            if not session or session is refused or has_expired:
                session = self._session = self._sign_in()
            return session

    def _sign_in(self) -> _Session:
        # Python loads a private key only from a file. This folder is private, and short-lived.
        with tempfile.TemporaryDirectory(prefix="stackctl-") as folder:
            loader = Loader(self._config, self._context, folder)
            try:
                loaded = loader.load()
                tls, authorization = _tls_context(loaded), _authorization(loaded)
            except (*MALFORMED, OSError):
                cause = "its certificate, key, token or exec section is missing or invalid"
                raise BadInput(f"the kube context {self._context}: {cause}") from None
        try:
            # With no proxy-url, this client follows HTTPS_PROXY and NO_PROXY, as kubectl does.
            client = httpx2.Client(verify=tls, proxy=loaded.proxy or None)
        except (ValueError, httpx2.InvalidURL):
            cause = "its proxy must be an http, https or socks5 URL"
            raise BadInput(f"the kube context {self._context}: {cause}") from None
        return _Session(client, loaded.tls_server_name, authorization, loader.expiry)


def _authorization(loaded: SimpleNamespace) -> str:
    # A token file usually ends in a newline.
    header: str = loaded.api_key.get("BearerToken", "").strip()
    if not (header.isascii() and header.isprintable()):
        raise ValueError("not a header")  # The HTTP library's own error would quote it.
    return header


def _tls_context(loaded: SimpleNamespace) -> ssl.SSLContext:
    if loaded.ssl_ca_cert:
        tls = ssl.create_default_context(cafile=loaded.ssl_ca_cert)
    else:
        tls = httpx2.create_ssl_context(verify=loaded.verify_ssl)
    if loaded.cert_file:
        tls.load_cert_chain(loaded.cert_file, loaded.key_file)
    return tls
