"""How Pulumi writes unknown and secret values in a resource's inputs."""

from typing import Any

from agent_stack.policies.kube import UNKNOWN

UNKNOWN_TO_PULUMI = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
"""The text that Pulumi puts in place of a value that only a deploy can give."""
ASSIGNED_ON_CREATE = "9f0c7a52-6d1e-4b83-a5f4-3c2e8d71b690"
"""Stands offline for metadata such as a uid. Text that contains it is rendered as unknown.

The SDK takes it for a known value. `UNKNOWN_TO_PULUMI` would make it skip every `apply` on an
object's metadata, even one that only reads the name.
"""

_SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
_SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"


def _is_secret(value: Any) -> bool:
    """Whether the value is the mapping in which Pulumi wraps a secret."""
    return isinstance(value, dict) and value.get(_SIGNATURE_KEY) == _SECRET_SIGNATURE


def without_secret_marks(value: Any) -> Any:
    """Returns a copy of a mapping in which each secret is unwrapped."""
    if _is_secret(value):
        return without_secret_marks(value["value"])
    if isinstance(value, dict):
        return {key: without_secret_marks(item) for key, item in value.items()}
    return value


def mark_unknowns(container: list[Any] | dict[str, Any]) -> list[Any]:
    """Puts `UNKNOWN` in place of each unknown or secret value. Returns the secrets it took out."""
    secrets = []
    entries: Any = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in entries:
        if value == UNKNOWN_TO_PULUMI or (isinstance(value, str) and ASSIGNED_ON_CREATE in value):
            container[key] = UNKNOWN
        elif _is_secret(value):
            container[key] = UNKNOWN
            secrets.append(value)
        elif isinstance(value, list | dict):
            secrets += mark_unknowns(value)
    return secrets
