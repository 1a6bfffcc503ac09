"""The ports that containers declare."""

import re
from typing import NamedTuple

from ..fields import Field
from ..resources import Container, Workload, once_per_object

_NAME = re.compile(r"(?=.*[a-z])[a-z0-9-]{1,63}")


class Port(NamedTuple):
    number: int
    protocol: str
    name: str
    at: Field
    container: Container


@once_per_object
def declared_ports(workload: Workload) -> list[Port]:
    """Those of the containers that run side by side: ordinary ones and native sidecars."""
    return [
        Port(it["containerPort"].integer(0), protocol(it), it["name"].text(), it, container)
        for container in workload.containers
        if container["ports"] and not container.runs_to_completion
        for it in container["ports"]
    ]


def protocol(port: Field) -> str:
    """Of a container's, a Service's or a NetworkPolicy's port."""
    return port["protocol"].text("TCP")


def number_or_name(field: Field) -> int | str:
    """0 if it is not set."""
    return field.value or 0 if isinstance(field.value, str) else field.integer(0)


def is_literal(port: object) -> bool:
    """A number or a name, and not a placeholder such as `${PORT}`."""
    return bool(_NAME.fullmatch(port)) if isinstance(port, str) else isinstance(port, int | float)
