"""The errors of a preview that are some object's own: protection, and the API server's dry run."""

import re
from collections.abc import Iterable

from ..changes import Effect, Impact
from ..changes.impact import listing
from ..live.redaction import redact

EXISTS = "It exists already, and is not in this stack's state"

_PROTECTION = re.compile(r"marked for protection|because it is protected")
_RIVAL = re.compile(r'conflicts? with "([^"]+)"')
_MEETS_OLD_OBJECT = re.compile(r"not successfully created.*(?:is immutable|updates to statefulset)")
_REFUSED = re.compile(
    r"(?:failed to fully initialize or become live|by the Kubernetes API server): (.+?)(?: @@ |$)"
)
# An object's own fault, unlike a server that is down or has been asked to stop.
_VERDICT = re.compile(r"is invalid|is forbidden|denied the request|cannot be handled|not declared")
# The server quotes the value that it refuses.
_QUOTED_VALUE = re.compile(
    r'((?:Invalid|Duplicate|Unsupported) value): (?:"(?:[^"\\]|\\.)*"|\S*[\[{].*[\]}])'
)


def is_protection(error: str) -> bool:
    return bool(_PROTECTION.search(error))


def refusal(error: str) -> Effect | None:
    if rivals := _RIVAL.findall(error):
        return conflict(rivals)
    if _MEETS_OLD_OBJECT.search(error):
        return Effect(
            Impact.REJECTED,
            "The dry run of its replacement meets the old object and fails; to go on, delete that.",
        )
    if (refused := _REFUSED.search(error)) and _VERDICT.search(refused[1]):
        return Effect(Impact.REJECTED, f"The API server's dry run says: {safe(refused[1])}.")
    return None


def conflict(rivals: Iterable[str]) -> Effect:
    return Effect(
        Impact.REJECTED,
        f"The API server refuses to overwrite what {listing(rivals)} set; put that value in"
        " the stack file, or overwrite it with PULUMI_K8S_ENABLE_PATCH_FORCE=true and then"
        " deploy once more without that.",
    )


def safe(error: str) -> str:
    return redact(_QUOTED_VALUE.sub(r"\1", error), ()).rstrip(".")
