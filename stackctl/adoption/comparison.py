"""Turns the live objects and the stack's objects into the steps that `stackctl diff` reviews."""

import copy

from agent_stack.policies.kube import Manifest, ObjectName, kinds, metadata_of

from ..changes import Step, plan
from ..changes.property_paths import with_old_value
from ..project.resources import PulumiResource
from .ownership import LASTING_SPEC, competing_managers, deployed_fields
from .survey import Survey, target_of

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def as_deployed(live: Manifest, wanted: Manifest) -> Manifest:
    """Returns a live object without the fields that the cluster added to it and will keep."""
    obj = copy.deepcopy({key: it for key, it in live.items() if key not in ("metadata", "status")})
    obj["metadata"] = _deployed_metadata(live, wanted)
    spec, wanted_spec = obj.get("spec", {}), wanted.get("spec", {})
    for key in set(LASTING_SPEC.get(live["kind"], ())) - wanted_spec.keys():
        spec.pop(key, None)
    has_node_ports = ("nodePort" in it for it in wanted_spec.get("ports", ()))
    if live["kind"] == kinds.SERVICE and not any(has_node_ports):
        for port in spec.get("ports", ()):
            port.pop("nodePort", None)
    return {key: it for key, it in obj.items() if it != {}}


def _deployed_metadata(live: Manifest, wanted: Manifest) -> dict[str, object]:
    metadata = {k: it for k, it in metadata_of(live).items() if k in ("name", "namespace")}
    owned = deployed_fields(live).get("f:metadata", {})
    for section in ("labels", "annotations"):
        keys = {key.removeprefix("f:") for key in owned.get(f"f:{section}", ())}
        keys.update(metadata_of(wanted).get(section, ()))
        found = metadata_of(live).get(section, {})
        # kubectl's last-applied annotation is blanked, since a secret in it could not be redacted.
        if kept := {k: "" if k == _LAST_APPLIED else it for k, it in found.items() if k in keys}:
            metadata[section] = kept
    return metadata


def is_written_once(obj: Manifest) -> bool:
    """Whether the object is an ExternalSecret that never updates the Secret that it creates."""
    return obj["kind"] == "ExternalSecret" and bool(obj["spec"].get("target", {}).get("immutable"))


def compare(survey: Survey) -> list[Step]:
    """Returns the steps that take the live objects to the declared ones.

    Secrets and undeclared objects are listed as unchanged, so that references to them resolve.
    """
    old, new = [], []
    for subject, resource in survey.declared.items():
        if subject in survey.live:
            was = _as_pulumi_finds(survey, subject)
            old.append(was)
            new.append(with_old_value(resource.inputs, was, *resource.ignore_changes))
        # A new write-once ExternalSecret leaves an existing Secret as it is, so it changes nothing.
        elif not (is_written_once(resource.inputs) and target_of(resource.inputs) in survey.live):
            new.append(resource.inputs)
    leftovers = [survey.live[subject] for subject in survey.leftovers]
    old, new = (_with_secrets(survey, [*side, *leftovers]) for side in (old, new))
    return plan([PulumiResource(obj) for obj in old], [PulumiResource(obj) for obj in new])


def _as_pulumi_finds(survey: Survey, subject: ObjectName) -> Manifest:
    """Returns the object as Pulumi will compare it: from its state if that is current."""
    resource, live = survey.declared[subject], survey.live[subject]
    recorded = survey.recorded.get(subject)
    if recorded and not competing_managers(live, resource.inputs, recorded.field_manager):
        was = recorded.manifest
        if with_old_value(resource.inputs, was, *resource.ignore_changes) == was:
            return was
    return as_deployed(live, resource.inputs)


def _with_secrets(survey: Survey, objects: list[Manifest]) -> list[Manifest]:
    """Adds the live Secrets, except those that one of these ExternalSecrets writes."""
    written = {target_of(obj) for obj in objects if obj["kind"] == "ExternalSecret"}
    secrets = (obj for it, obj in survey.live.items() if it.kind == kinds.SECRET)
    return [*objects, *(obj for obj in secrets if ObjectName.of(obj) not in written)]
