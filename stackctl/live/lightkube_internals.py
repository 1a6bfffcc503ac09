"""The two requests that lightkube has no usable public call for. Both use its private client."""

from collections.abc import Mapping
from typing import Any

from lightkube import Client


def get_text(client: Client, path: str, parameters: Mapping[str, Any] | None) -> str:
    """Returns the body of a GET request to any path, such as a container's previous log."""
    generic: Any = client._client
    response = generic._client.get(path, params=parameters)
    generic.raise_for_status(response)
    return str(response.text)


def exec_in(client: Client, pod: str, namespace: str, options: Any, timeout: float) -> Any:
    """Runs a command in a pod. The public `exec` always opens stdin, and never closes it."""
    return client._client.ws_request("exec", pod, namespace, options, timeout=timeout)
