"""Recognises the preview errors that concern one object: protection, and a refused dry run."""

import re
from collections.abc import Iterable

from ..changes import Effect
from ..changes.impact import listing, rejected
from ..live.redaction import redact

EXISTS = "It exists already, and is not in this stack's state"

_PROTECTION = re.compile(r"marked for protection|because it is protected")
_CONFLICTING_MANAGER = re.compile(r'conflicts? with "([^"]+)"')
_MEETS_OLD_OBJECT = re.compile(r"not successfully created.*(?:is immutable|updates to statefulset)")
_REFUSED = re.compile(
    r"(?:failed to fully initialize or become live|by the Kubernetes API server): (.+?)(?: @@ |$)"
)
# These blame the object, and not a server that is down or has been asked to stop.
_OBJECT_AT_FAULT = re.compile(
    r"is invalid|is forbidden|denied the request|cannot be handled|not declared"
)
# The server quotes the value that it refuses.
_QUOTED_VALUE = re.compile(
    r'((?:Invalid|Duplicate|Unsupported) value): (?:"(?:[^"\\]|\\.)*"|\S*[\[{].*[\]}])'
)


def is_protection(error: str) -> bool:
    """Whether the error says that `protect` forbids the step."""
    return bool(_PROTECTION.search(error))


def refusal(error: str) -> Effect | None:
    """Returns the effect of an error in which the API server refuses the object, else None."""
    if managers := _CONFLICTING_MANAGER.findall(error):
        return conflict(managers)
    if _MEETS_OLD_OBJECT.search(error):
        return rejected(
            "The dry run of its replacement meets the old object and fails; to go on, delete that."
        )
    if (refused := _REFUSED.search(error)) and _OBJECT_AT_FAULT.search(refused[1]):
        return rejected(f"The API server's dry run says: {without_values(refused[1])}.")
    return None


def conflict(managers: Iterable[str]) -> Effect:
    """Returns the effect of a server-side apply that conflicts with these field managers."""
    return rejected(
        f"The API server refuses to overwrite what {listing(managers)} set; put that value in"
        " the stack file, or overwrite it with PULUMI_K8S_ENABLE_PATCH_FORCE=true and then"
        " deploy once more without that."
    )


def without_values(error: str) -> str:
    """Returns an error's text without the values that it quotes, which may be secret."""
    return redact(_QUOTED_VALUE.sub(r"\1", error), ()).rstrip(".")
