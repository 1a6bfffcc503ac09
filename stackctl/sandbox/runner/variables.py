"""The environment variables that a container's manifest gives it."""

import math
import os
import re
from collections.abc import Mapping

from lightkube.utils.quantity import parse_quantity

from .node import SOURCE_KINDS, Node, Object, read_source

_REFERENCE = re.compile(r"\$\$|\$\((\w+)\)")
_FIELD = re.compile(r"(\w+)\.(\w+)(?:\['(.+)'\])?")


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replaces `$(NAME)` and `$$`, as the kubelet does."""
    return _REFERENCE.sub(lambda it: variables.get(it[1], it[0]) if it[1] else "$", text)


def resolve(node: Node, pod: Object, container: Object) -> dict[str, str]:
    """Returns a container's variables. Raises `CannotStart` if a required source is missing."""
    found: dict[str, str] = {}
    for source in container.get("envFrom", []):
        for field, kind in SOURCE_KINDS.items():
            if reference := source.get(f"{field}Ref"):
                for key, value in read_source(node, pod, kind, reference).items():
                    found[source.get("prefix", "") + key] = os.fsdecode(value)
    for variable in container.get("env", []):
        if "valueFrom" not in variable:
            found[variable["name"]] = expand(variable.get("value", ""), found)
        elif (text := _look_up(node, pod, container, variable["valueFrom"])) is not None:
            found[variable["name"]] = text
    return found


def _look_up(node: Node, pod: Object, container: Object, source: Object) -> str | None:
    """Returns the value that a `valueFrom` names, or None if it is optional and absent."""
    for field, kind in SOURCE_KINDS.items():
        if reference := source.get(f"{field}KeyRef"):
            key = reference["key"]
            data = read_source(node, pod, kind, reference, [key])
            return os.fsdecode(data[key]) if key in data else None
    if reference := source.get("resourceFieldRef"):
        section, resource = reference["resource"].split(".", 1)
        amount = parse_quantity(container.get("resources", {}).get(section, {}).get(resource))
        divisor = parse_quantity(reference.get("divisor")) or 1
        return str(math.ceil(amount / divisor)) if amount else None
    if path := _FIELD.fullmatch(source.get("fieldRef", {}).get("fieldPath", "")):
        value = pod.get(path[1], {}).get(path[2], "")
        return str(value.get(path[3], "") if value and path[3] else value)
    return None
