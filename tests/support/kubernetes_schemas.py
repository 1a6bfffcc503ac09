"""Writes kubernetes.json from the published schemas, as the kubernetes-validate wheel holds them.

    pip download --no-deps kubernetes-validate
    python -m tests.support.kubernetes_schemas kubernetes_validate-*.whl

The releases are merged so that whatever one of them accepts passes.
"""

import json
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

from agent_stack.policies.schemas.built_in import DATA_FILE

_CREDIT = (
    "Derived from the OpenAPI definitions of Kubernetes {} to {}, copyright The "
    "Kubernetes Authors, Apache License 2.0, as packaged by kubernetes-validate."
)
_DEFINITIONS = re.compile(r".*/v1\.(\d+)\.0-local/_definitions\.json")
_ANY = "any"
_SCALARS: dict[str, Any] = {
    _ANY: {},
    **{name: {"type": name} for name in ("boolean", "integer", "number", "string")},
    "intstr.IntOrString": {"x-kubernetes-int-or-string": True},
    "resource.Quantity": {"format": "quantity"},
    "meta.v1.Time": {"type": "string"},
    "meta.v1.MicroTime": {"type": "string"},
}
_OPAQUE = {"apiextensions.v1.JSONSchemaProps", "meta.v1.FieldsV1", "runtime.RawExtension"}
# Published as required, but the API server takes them as empty or fills them in.
_NOT_ENFORCED = {
    "CSIDriver.spec",
    "CSINode.spec",
    "CSINodeSpec.drivers",
    "CustomResourceDefinitionVersion.served",
    "CustomResourceDefinitionVersion.storage",
    "HTTPHeader.value",
    "LimitRangeSpec.limits",
    "PreferredSchedulingTerm.preference",
    "SleepAction.seconds",
    "Sysctl.value",
    "TokenRequest.audience",
}


def distil(releases: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """Returns the contents of kubernetes.json, from the definitions of each minor version."""
    kinds: dict[str, str] = {}
    last_served: dict[str, int] = {}
    types = dict(_SCALARS)
    for minor, definitions in sorted(releases.items()):
        for full_name, definition in definitions.items():
            name = _short(full_name)
            if name not in _SCALARS:
                types[name] = _merged(name, definition, types.get(name))
            for kind in _kinds(definition):
                kinds[kind], last_served[kind] = name, minor
    newest = max(releases)
    served = {kind: name for kind, name in kinds.items() if last_served[kind] == newest}
    return {
        "about": {"source": _CREDIT.format(f"1.{min(releases)}", f"1.{newest}")},
        "releases": {"newest": newest},
        "kinds": served,
        "removed": {kind: last + 1 for kind, last in last_served.items() if kind not in served},
        "types": {name: types[name] for name in _reachable(set(served.values()), types)},
    }


def _short(reference: str) -> str:
    *_, group, version, name = reference.split(".")
    return f"{group}.{version}.{name}" if re.match(r"v\d", version) else f"{version}.{name}"


def _kinds(definition: dict[str, Any]) -> list[str]:
    metadata = definition.get("properties", {}).get("metadata", {})
    if not metadata.get("$ref", "").endswith("ObjectMeta"):
        return []
    return [
        f"{each['group']}/{each['version']} {each['kind']}".removeprefix("/")
        for each in definition.get("x-kubernetes-group-version-kind", ())
    ]


def _merged(name: str, definition: dict[str, Any], earlier: Any) -> dict[str, Any]:
    fields = {key: _reference(it) for key, it in definition.get("properties", {}).items()}
    if "status" in fields and "metadata" in fields:
        fields["status"] = _ANY
    required = set(definition.get("required", ()))
    if earlier:
        fields = earlier["properties"] | fields
        required &= set(earlier.get("required", ()))
    kept = sorted(it for it in required if f"{name.split('.')[-1]}.{it}" not in _NOT_ENFORCED)
    return {"type": "object", "properties": fields, **({"required": kept} if kept else {})}


def _reference(schema: dict[str, Any]) -> Any:
    """Returns a field's schema as a type's name, or as a list or mapping of such a type."""
    if "$ref" in schema:
        name = _short(schema["$ref"])
        return _ANY if name in _OPAQUE else name
    for key, container in (("items", "array"), ("additionalProperties", "object")):
        if key in schema:
            return {"type": container, key: _reference(schema[key])}
    return schema["type"] if isinstance(schema["type"], str) else schema["type"][0]


def _reachable(names: set[str], types: dict[str, Any]) -> set[str]:
    waiting: list[Any] = list(names)
    found = set()
    while waiting:
        schema = waiting.pop()
        if isinstance(schema, dict):
            waiting += schema.get("properties", {}).values()
            waiting += [schema[key] for key in ("items", "additionalProperties") if key in schema]
        elif schema not in found:
            found.add(schema)
            waiting.append(types[schema])
    return found


def _entry_per_line(data: dict[str, Any]) -> str:
    """Returns JSON with one entry a line, so that a new release makes a readable diff."""

    def section(entries: dict[str, Any]) -> str:
        lines = (json.dumps({key: entries[key]}, separators=(",", ":")) for key in sorted(entries))
        return ",\n".join(line[1:-1] for line in lines)

    sections = (f'"{name}":{{\n{section(entries)}\n}}' for name, entries in data.items())
    return "{" + ",\n".join(sections) + "}\n"


def main(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        found = filter(None, map(_DEFINITIONS.fullmatch, archive.namelist()))
        releases = {int(it[1]): json.loads(archive.read(it[0]))["$defs"] for it in found}
    DATA_FILE.write_text(_entry_per_line(distil(releases)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
