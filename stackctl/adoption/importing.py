"""Builds the file for `pulumi import`.

It gives each object's inputs and outputs, so the provider does not read them. What it reads
depends on its build, and has either too little or the server's own fields, such as a claim's
`volumeName`. Both would make the next `up` replace the claim.
"""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName, Resource

from ..changes.compared_text import as_json_data
from ..changes.impact import listing
from ..changes.property_paths import with_old_value
from ..changes.redaction import redacted
from ..changes.replacement import replacing_fields
from ..errors import BadInput
from ..project.resources import FIELD_MANAGER, PulumiResource
from ..project.urns import STACK_TYPE
from .comparison import as_deployed
from .ownership import MANAGER
from .survey import Survey


def require_providers(survey: Survey, subjects: Iterable[ObjectName]) -> None:
    """Raises unless each object has an explicit provider, which the import file must name."""
    if lacking := [it for it in subjects if not survey.declared[it].provider_urn]:
        raise BadInput(
            f"importing needs an explicit provider: give {listing(lacking)} a"
            " `pulumi_kubernetes.Provider` with a `context`. Nothing was changed"
        )


def import_file(survey: Survey, subjects: Iterable[ObjectName]) -> dict[str, Any]:
    """Returns the file's content. The engine skips a parent or provider that it has already."""
    by_urn = {it.urn: it for it in survey.resources}
    entries: dict[str | None, dict[str, Any]] = {}

    def add(resource: PulumiResource, **fields: Any) -> None:
        entry = {"type": resource.type, "name": resource.urn, **fields}
        entry["logicalName"] = resource.name
        if (parent := by_urn.get(resource.parent)) and parent.type != STACK_TYPE:
            add(parent, component=True)
            entry["parent"] = parent.urn
        entries[resource.urn] = entry

    for subject in subjects:
        resource = survey.declared[subject]
        provider = by_urn[resource.provider_urn]
        add(provider, inputs=provider.inputs, version=version("pulumi_kubernetes"))
        inputs = _inputs(survey.live[subject], resource, provider)
        add(
            resource,
            id=resource.object_id,
            provider=provider.urn,
            inputs=inputs,
            outputs=inputs | {"__inputs": inputs, FIELD_MANAGER: MANAGER},
        )
    return {"resources": list(entries.values())}


def _inputs(live: Manifest, resource: PulumiResource, provider: PulumiResource) -> Manifest:
    """Returns the live object as if an earlier `up` had made it, so that the next is an update."""
    inputs: Manifest = as_json_data(redacted(as_deployed(live, resource.inputs)))
    # These fields are equivalent, but a default on only one side would force a replacement.
    for path in replacing_fields(Resource(live), provider.inputs):
        if path not in resource.ignore_changes:
            inputs = with_old_value(inputs, resource.inputs, path)
    return inputs
