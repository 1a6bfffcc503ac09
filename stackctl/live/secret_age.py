"""When a Secret's values last changed."""

import re
from collections.abc import Sequence
from datetime import datetime

from agent_stack.policies.kube.fields import Manifest

_UNCHANGED = "agent-stack/values-unchanged"
_SPAN = re.compile(r"from ([-\d]{10}T[:\d]{8}Z) to (\S+)")


def last_change(secret: Manifest, keys: Sequence[str] = ()) -> datetime:
    return datetime.fromisoformat(_last_write(secret, keys))


def unchanged_note(before: Manifest, after: Manifest) -> dict[str, str]:
    """The annotation, if one is needed, that keeps a write of the same values from counting."""
    first, last = _last_write(before), _last_write(after)
    return {_UNCHANGED: f"from {first} to {last}"} if first != last else {}


def _last_write(secret: Manifest, keys: Sequence[str] = ()) -> str:
    """Kubernetes keeps no time for a value, only for each manager's last write."""
    metadata = secret["metadata"]
    times: list[str] = [metadata["creationTimestamp"]]
    for entry in [] if secret.get("immutable") else metadata.get("managedFields", []):
        written = entry["fieldsV1"].get("f:data", {})
        if any(f"f:{key}" in written for key in keys or secret.get("data") or ()):
            times.append(entry.get("time", ""))
    span = _SPAN.fullmatch(metadata.get("annotations", {}).get(_UNCHANGED, ""))
    return span[1] if span and span[2] == max(times) else max(times)
