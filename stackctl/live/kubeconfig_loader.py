"""Reads kubeconfig files and runs their credential plugins, with the official client's loader.

This module holds every use of that client. It overrides private methods of the loader.
"""

import contextlib
import os
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import httpx2
import yaml
from kubernetes.config import ConfigException
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader, KubeConfigMerger

from ..errors import BadInput
from .redaction import redact

MALFORMED = (ConfigException, yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError)
"""What the loader raises on a malformed file. Never show the text, as it can quote a token."""
# Shorter values, such as a profile's name, are needed to understand a plugin's error.
_SHORTEST_SECRET = 12


class Merger(KubeConfigMerger):  # type: ignore[misc]
    """Merges the files of `KUBECONFIG`. It names an invalid file, and skips an empty one."""

    def load_config(self, path: str) -> None:
        try:
            super().load_config(path)
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}") from None
        except MALFORMED as error:
            if not str(error).endswith("file is empty"):
                raise BadInput(f"{path} is not a valid kubeconfig") from None


class Loader(KubeConfigLoader):  # type: ignore[misc]
    """Loads one context. It fails where its base class would go on with no credentials."""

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
        """Returns the credentials and TLS settings, under the official client's names."""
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
    except MALFORMED as error:
        # On a terminal, the loader fails as it reads the stderr that it did not capture.
        if isinstance(error, AttributeError) and sys.stderr.isatty():
            raise failure("failed") from None
        if (said := str(error).removeprefix("exec: process returned ")) != str(error):
            raise failure(f"exited with {_quoted(said, plugin)}") from None
    raise failure(f"gave no token or certificate in an ExecCredential of {provider.api_version}")


def _quoted(text: str, plugin: Any) -> str:
    """Returns the text on one line, with credentials and the plugin's long variables hidden."""
    given = (str(each.get("value")) for each in plugin.safe_get("env") or ())
    return redact(" ".join(text.split()), [it for it in given if len(it) >= _SHORTEST_SECRET])
