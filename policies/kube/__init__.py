"""The one model of Kubernetes objects, shared by the rules and `stackctl`. It holds no rule.

These are the names that most readers need. `pods/` and `network/` answer narrower questions.
"""

from . import kinds
from .fields import UNKNOWN, Field, FieldPath, Manifest, Unknown, Unreadable, skip_unknown
from .index import Grouping, Index
from .lazy import lazy_pattern
from .objects import (
    ObjectName,
    annotations_of,
    claims_of,
    containers_of,
    describe,
    is_terminating,
    labels_of,
    main_container_of,
    metadata_of,
    name_of,
    namespace_of,
    pod_spec_of,
)
from .overlays import definitions, is_superseded, is_whole, live_versions
from .resources import Container, Resource, Workload, as_resource, as_written, once_per_object

__all__ = [
    "UNKNOWN",
    "Container",
    "Field",
    "FieldPath",
    "Grouping",
    "Index",
    "Manifest",
    "ObjectName",
    "Resource",
    "Unknown",
    "Unreadable",
    "Workload",
    "annotations_of",
    "as_resource",
    "as_written",
    "claims_of",
    "containers_of",
    "definitions",
    "describe",
    "is_superseded",
    "is_terminating",
    "is_whole",
    "kinds",
    "labels_of",
    "lazy_pattern",
    "live_versions",
    "main_container_of",
    "metadata_of",
    "name_of",
    "namespace_of",
    "once_per_object",
    "pod_spec_of",
    "skip_unknown",
]
