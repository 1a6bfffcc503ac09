"""A waiver is an annotation on the object: `waiver.agent-stack/<rule-id>: <reason>`."""

from .kube import UNKNOWN, Resource

WAIVER_PREFIX = "waiver.agent-stack/"


def waivers(resource: Resource) -> dict[str, str]:
    """Returns the reason for each rule id that the object waives. A missing reason is empty."""
    if not resource.annotations:
        return {}
    return {
        key.removeprefix(WAIVER_PREFIX): _reason(value)
        for key, value in resource.annotations.items()
        if isinstance(key, str) and key.startswith(WAIVER_PREFIX)
    }


def _reason(value: object) -> str:
    if value is UNKNOWN:
        return "(the reason is not known yet)"
    return " ".join(value.split()) if isinstance(value, str) else ""
