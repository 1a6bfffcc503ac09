"""The pods behind a Service."""

from collections.abc import Iterator

from ..fields import UNKNOWN, Field
from ..index import Index
from ..labels import Selector, plain_selector, selected_workloads
from ..pods.ports import number_or_name
from ..resources import Resource, Workload, as_written, once_per_object


@once_per_object
def pod_selector(service: Resource) -> Selector:
    """Returns the Service's selector. It is empty if no pod template can show what it selects."""
    spec = as_written(service)["spec"]
    if spec["type"].text() == "ExternalName":
        return Selector()
    return plain_selector(spec["selector"]).on_templates()


def backends(service: Resource, index: Index) -> Iterator[Workload]:
    """Yields the workloads whose pods the Service selects."""
    if service.namespace is not UNKNOWN and (selector := pod_selector(service)):
        yield from selected_workloads(selector, service.namespace, index)


def target_of(port: Field) -> int | str:
    """Returns the number or the name of the container port that a Service's port leads to."""
    return number_or_name(port["targetPort"]) or port["port"].integer(0)


def is_headless(service: Resource) -> bool:
    return as_written(service)["spec"]["clusterIP"].text() == "None"
