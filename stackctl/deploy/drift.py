"""Describes what a refresh found changed outside Pulumi, in the fields that the stack sets."""

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.resources import Resource

from ..changes import Effect, Impact
from ..changes.differences import changed_fields
from ..changes.impact import listing
from ..changes.normal_form import normal_form
from ..project.engine.events import Operation
from ..project.resources import PulumiResource


def drift(recorded: PulumiResource, refresh: Operation) -> Effect | None:
    """Returns the drift of one resource since its last deploy, or None if it has none."""
    gone = "Drift: it was deleted outside Pulumi"
    holds_data = recorded.protect or recorded.manifest["kind"] == kinds.CLAIM
    if refresh.new is None and holds_data:
        return Effect(Impact.DATA_LOSS, f"{gone}, and a deploy does not bring back what it held.")
    if refresh.new is None:
        return Effect(Impact.NONE, f"{gone}.")
    if not refresh.differences:
        return None
    forms = (normal_form(Resource(it.manifest, "")) for it in (recorded, refresh.new))
    # Our paths name the items of lists. The provider's are the fallback, as they cover Secrets.
    paths = [it.path for it in changed_fields(*forms)] or list(refresh.differences)
    short = (path.removeprefix("spec.template.spec.") for path in paths)
    return Effect(Impact.NONE, f"Drift: {listing(short)} changed outside Pulumi.")
