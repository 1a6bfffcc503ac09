"""Checks that the sections of a stack file fit together.

The checks read the settings as written, not the models, so that their errors are reported in the
same run as a misspelt key that stops a model from being built.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..backup.component import CANNOT_SHARE, NEEDS_A_CLIENT
from ..core.image_names import ImageName
from ..core.outputs import if_plain
from ..core.problems import InvalidSetting, KeyPath
from ..core.scalars import Address
from ..external_secret import NEEDS_A_STORE
from ..ip_pool import IpPoolSettings
from ..postgres import PostgresSettings
from ..postgres.flavours import FLAVOURS
from ..site import NEEDS_LITELLM

APPLICATIONS = ("paperclip", "ruflo")
# People choose the keys of these, so one that is called `store` refers to nothing.
_FREE_FORM = ("env", "values", "annotations", "podAnnotations", "nodeSelector", "affinity")


def inconsistencies(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    """Yields each conflict between sections of the raw settings."""
    yield from _missing_sections(raw)
    yield from _address_conflicts(raw)
    yield from _namespace_created_twice(raw)
    yield from _route_conflicts(raw)
    yield from _password_overwritten(raw)
    yield from _backup_cannot_work(raw)
    yield from _client_does_not_fit_the_server(raw)


def _missing_sections(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    if "secretStore" not in raw:
        for name in (*APPLICATIONS, "backup"):
            for path in _store_references(raw.get(name), (name,)):
                yield InvalidSetting(path, NEEDS_A_STORE)
    if not raw.get("litellmUrl"):
        for path in (
            ("ruflo",),
            ("paperclip", "shell", "claudeLocal"),
            ("paperclip", "litellmAgents"),
        ):
            if _at(raw, path) is not None:
                yield InvalidSetting(path, NEEDS_LITELLM)


def _store_references(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, Mapping) and path[-1] not in _FREE_FORM:
        if value.get("store") and path[-1] != "secrets":
            yield path
        else:
            for key, inner in value.items():
                yield from _store_references(inner, (*path, key))


def _address_conflicts(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    pool = _valid(IpPoolSettings, _only(raw.get("ipPool"), "name", "blocks", "heldByOthers"))
    taken: dict[str, str] = {}
    for name in APPLICATIONS:
        for service in ((name, "service"), (name, "shell", "service")):
            path = (*service, "address")
            if not (address := _valid(Address, _at(raw, path))):
                continue
            if address in taken:
                yield InvalidSetting(path, f"{address} is already held by {taken[address]}")
            elif pool and (refusal := pool.refusal(address, {})):
                yield InvalidSetting(path, refusal)
            taken.setdefault(address, ".".join(service))


def _namespace_created_twice(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    created = [
        _at(raw, (name, "namespace")) or f"{name}-system"
        for name in APPLICATIONS
        if name in raw and _at(raw, (name, "createNamespace")) is not False
    ]
    if len(created) == 2 and created[0] == created[1]:
        cause = "paperclip already has it; to share it, set createNamespace: false here"
        yield InvalidSetting(("ruflo", "namespace"), cause)


def _route_conflicts(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    for key in ("host", "name"):
        first, second = (_at(raw, (name, "route", key)) for name in APPLICATIONS)
        if first and first == second:
            yield InvalidSetting(("ruflo", "route", key), "paperclip already has it")


def _password_overwritten(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    path = ("paperclip", "database")
    database = _valid(PostgresSettings, _only(_at(raw, path), "password", "adminPassword"))
    if database and (refusal := database.refusal("paperclip-db-postgresql")):
        yield InvalidSetting((*path, "adminPassword"), refusal)


def _backup_cannot_work(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    if not raw.get("backup"):
        return
    external = _at(raw, ("paperclip", "database", "external"))
    if external and not _at(raw, ("backup", "postgresImage")):
        yield InvalidSetting(("backup", "postgresImage"), NEEDS_A_CLIENT)
    for name in APPLICATIONS:
        for volume in (("volume",), ("workspace",), ("shell", "home")):
            if _at(raw, path := (name, *volume, "accessMode")) == "ReadWriteOncePod":
                yield InvalidSetting(path, CANNOT_SHARE)


def _client_does_not_fit_the_server(raw: Mapping[str, Any]) -> Iterator[InvalidSetting]:
    """Refuses a pg_dump of another major version than the server's.

    An older one refuses the server, and a newer one writes a dump that the server cannot load.
    """
    path = ("backup", "postgresImage")
    client = ImageName.of(_at(raw, path)).postgres_major
    server = ImageName.of(_database_image(raw)).postgres_major
    if client and server and client != server:
        cause = f"pg_dump {client} cannot back up and restore PostgreSQL {server}"
        yield InvalidSetting(path, f"{cause}: remove this, or use an image of version {server}")


def _database_image(raw: Mapping[str, Any]) -> Any:
    """Returns the image of the stack's own PostgreSQL server, as patched."""
    if "paperclip" not in raw or _at(raw, ("paperclip", "database", "external")):
        return None
    pod = ("patches", "StatefulSet/paperclip-db-postgresql", "spec", "template", "spec")
    containers = _at(raw, (*pod, "containers"))
    for container in containers if isinstance(containers, list) else ():
        if _at(container, ("name",)) == "postgresql" and "image" in container:
            return container["image"]
    database = _at(raw, ("paperclip", "database"))
    flavour = FLAVOURS.get(if_plain(_at(database, ("flavour",))) or "official")
    return _at(database, ("image",)) or (flavour and flavour.image)


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _only(section: Any, *keys: str) -> dict[str, Any]:
    return {key: value for key in keys if (value := _at(section, (key,))) is not None}


def _valid(kind: Any, value: Any) -> Any:
    """Returns the validated value, or None if it is invalid, which the models report."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        return None
