"""The changed fields that a report lists for one object, with secret values hidden."""

from agent_stack.policies.kube.differences import Difference, differences
from agent_stack.policies.kube.fields import UNKNOWN, Manifest

from .compared_text import as_json_data
from .redaction import Hidden, hidden, redacted
from .report import FieldChange


def changed_fields(old: Manifest, new: Manifest) -> list[FieldChange]:
    """Returns the fields that differ. Both manifests must already be in `normal_form`."""
    # Most edits are to one section, and searching the others for secrets takes time.
    sections = {key for key in old | new if old.get(key) != new.get(key)} | {"kind"}
    old, new = (redacted({key: side[key] for key in sections & side.keys()}) for side in (old, new))
    return [_printable(it) for it in differences(old, new)]


def _printable(difference: Difference) -> FieldChange:
    values = [difference.old, difference.new]
    # If one side looks like a secret, the other side probably is one too.
    if any(isinstance(it, Hidden) for it in values):
        values = [hidden(it) for it in values]
    shown = ("(not known yet)" if it is UNKNOWN else as_json_data(it) for it in values)
    return FieldChange(difference.path, *shown)
