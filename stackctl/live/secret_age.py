"""Works out when a Secret's values last changed."""

import re
from collections.abc import Sequence
from datetime import datetime

from agent_stack.policies.kube import Manifest, annotations_of, metadata_of

_UNCHANGED = "agent-stack/values-unchanged"
_SPAN = re.compile(r"from ([-\d]{10}T[:\d]{8}Z) to (\S+)")


def last_change(secret: Manifest, keys: Sequence[str] = ()) -> datetime:
    """Returns when one of these keys was last written. With no keys given, any key counts."""
    return datetime.fromisoformat(_last_write(secret, keys))


def unchanged_note(before: Manifest, after: Manifest) -> dict[str, str]:
    """Returns the annotation, if any is needed, that marks a write as having changed no value."""
    first, last = _last_write(before), _last_write(after)
    return {_UNCHANGED: f"from {first} to {last}"} if first != last else {}


def _last_write(secret: Manifest, keys: Sequence[str] = ()) -> str:
    """Returns the time of a field manager's last write, as Kubernetes keeps none for a value."""
    metadata = metadata_of(secret)
    times: list[str] = [metadata["creationTimestamp"]]
    for entry in [] if secret.get("immutable") else metadata.get("managedFields", []):
        written = entry["fieldsV1"].get("f:data", {})
        if any(f"f:{key}" in written for key in keys or secret.get("data") or ()):
            times.append(entry.get("time", ""))
    span = _SPAN.fullmatch(annotations_of(secret).get(_UNCHANGED, ""))
    return span[1] if span and span[2] == max(times) else max(times)
