"""One context of the user's kubeconfig, as a transport that signs in as kubectl does.

The official client's loader reads the files and runs the credential plugins.
"""

import contextlib
import os
import ssl
import sys
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import httpx2
import yaml
from kubernetes.config import ConfigException
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader, KubeConfigMerger

from ..errors import BadInput
from .exec_stream import ExecStream

# What the loader raises on a malformed file. The text is never shown, as it can quote a token.
_MALFORMED = (ConfigException, yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError)
# The loader keeps one table of its temporary files for the whole process.
_LOADER_LOCK = threading.Lock()
# Shorter values, such as a profile's name, are needed to understand a plugin's error.
_SHORTEST_SECRET = 12


class NoSuchContext(Exception):
    """No file in `KUBECONFIG` has the context."""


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
        self._context, self._config = context, _Merger(listed).config
        self._session: _Session | None = None
        contexts = self._config["contexts"] if self._config else ()
        if context not in (each.safe_get("name") for each in contexts):
            raise NoSuchContext(f"the stack's kube context, {context}, is not in {listed}")
        try:
            self.server: str = _Loader(self._config, context).server
        except _MALFORMED:
            raise BadInput(f"{listed} lacks the cluster or the user of {context}") from None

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
            loader = _Loader(self._config, self._context, folder)
            try:
                loaded = loader.load()
                tls, authorization = _tls_context(loaded), _authorization(loaded)
            except (*_MALFORMED, OSError):
                cause = "its certificate, key, token or exec section is missing or invalid"
                raise BadInput(f"the kube context {self._context}: {cause}") from None
        try:
            # With no proxy-url, this client follows HTTPS_PROXY and NO_PROXY, as kubectl does.
            client = httpx2.Client(verify=tls, proxy=loaded.proxy or None)
        except (ValueError, httpx2.InvalidURL):
            cause = "its proxy must be an http, https or socks5 URL"
            raise BadInput(f"the kube context {self._context}: {cause}") from None
        return _Session(client, loaded.tls_server_name, authorization, loader.expiry)


class _Merger(KubeConfigMerger):  # type: ignore[misc]
    """Names the file that is at fault, and skips an empty one as kubectl does."""

    def load_config(self, path: str) -> None:
        try:
            super().load_config(path)
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}") from None
        except _MALFORMED as error:
            if not str(error).endswith("file is empty"):
                raise BadInput(f"{path} is not a valid kubeconfig") from None


class _Loader(KubeConfigLoader):  # type: ignore[misc]
    """Fails where the official loader would log an error and go on with no credentials."""

    expiry: datetime | None = None

    def __init__(self, config: Any, context: str, folder: str | None = None) -> None:
        super().__init__(config, context, config_base_path=None, temp_file_path=folder)
        self.server = self._cluster["server"]
        if not isinstance(self.server, str):
            raise TypeError("server")
        # A context may name no user, as for `kubectl proxy`. One that it names must exist.
        if self._user is None and self.current_context["context"].get("user"):
            raise LookupError(context)

    def load(self) -> SimpleNamespace:
        unset = ("ssl_ca_cert", "cert_file", "key_file", "tls_server_name", "proxy")
        loaded = SimpleNamespace(api_key={}, verify_ssl=True, **dict.fromkeys(unset))
        self.load_and_set(loaded)
        return loaded

    def _get_base_path(self, config_path: str | None) -> str:
        return str(Path(config_path or "").absolute().parent)

    def _load_auth_provider_token(self) -> None:
        # The loader's own OIDC refresh does not verify the issuer's certificate.
        if "auth-provider" in self._user:
            raise BadInput(
                f"the user of the kube context {self.current_context['name']} has an"
                " auth-provider, which is deprecated: use an exec plugin, such as kubelogin"
            )

    def _load_from_exec_plugin(self) -> bool:
        if not self._user.safe_get("exec"):
            return False
        self.expiry, status = _run_plugin(self._user["exec"], self._cluster)
        if status.get("token"):
            self.token = f"Bearer {status['token']}"
        if status.get("clientCertificateData"):
            pair = Path(self._temp_file_path, "plugin.pem")
            pair.write_text(f"{status['clientCertificateData']}\n{status.get('clientKeyData')}")
            self.cert_file = self.key_file = str(pair)
        return True


def _run_plugin(plugin: Any, cluster: Any) -> tuple[datetime | None, dict[str, Any]]:
    """Returns when the plugin's credentials expire, and the `status` of its ExecCredential."""
    command = plugin["command"]

    def failure(cause: str) -> httpx2.ConnectError:
        return httpx2.ConnectError(f"its credential plugin, {command}, {cause}")

    # As in kubectl, a relative path starts at the folder of the file that has the user.
    path = str(Path(plugin.path).absolute().parent / command) if os.sep in command else command
    provider = ExecProvider(ConfigNode("exec", plugin.value | {"command": path}), None, cluster)
    try:
        # The plugin may prompt only if stdout is a terminal. But stdout is often piped.
        with contextlib.redirect_stdout(sys.stderr):
            status = provider.run()
        expiry = status.get("expirationTimestamp")
        if status.get("token") or status.get("clientCertificateData"):
            return parse_rfc3339(expiry) if expiry else None, status
    except FileNotFoundError:
        hint = _quoted(str(plugin.safe_get("installHint") or ""), plugin)
        raise failure(f"is not installed. {hint}".rstrip()) from None
    except OSError as error:
        raise failure(f"cannot be run: {error.strerror}") from None
    except _MALFORMED as error:
        # On a terminal, the loader trips over the stderr that it did not capture.
        if isinstance(error, AttributeError) and sys.stderr.isatty():
            raise failure("failed") from None
        if (said := str(error).removeprefix("exec: process returned ")) != str(error):
            raise failure(f"exited with {_quoted(said, plugin)}") from None
    raise failure(f"gave no token or certificate in an ExecCredential of {provider.api_version}")


def _quoted(text: str, plugin: Any) -> str:
    """One line, with no credential, nor any long value that the kubeconfig gives the plugin."""
    from .redaction import redact  # Importing the doctor is slow.

    given = (str(each.get("value")) for each in plugin.safe_get("env") or ())
    return redact(" ".join(text.split()), [it for it in given if len(it) >= _SHORTEST_SECRET])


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
