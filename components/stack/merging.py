"""Merges a stack's settings over those that it inherits through `extends`.

Mappings merge by key, any other value replaces the inherited one, and null removes it. The
settings' models say where keys exclude each other, and where null has a meaning of its own.
"""

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from ..core.problems import KeyPath
from ..core.settings import Settings
from ..postgres import PostgresSettings
from ..scheduling import Amounts, Resources
from ..secret_references import SecretReference
from ..secret_store import SecretStoreSettings
from ..site.backup import BUCKET_KEYS, BackupSettings
from ..site.routing import Routing
from .settings import StackSettings

# For each model, the keys that exclude each other, each with the keys that go with it.
_CHOICES: dict[type[Settings], dict[str, tuple[str, ...]]] = {
    SecretReference: {
        "value": (),
        "generate": (),
        "authorized": (),
        "store": ("property",),
        "existing": ("key",),
        "secret": ("key",),
    },
    Routing: {"traefik": (), "ingress": (), "gateway": ()},
    SecretStoreSettings: {"infisical": (), "provider": ()},
    BackupSettings: {"volume": (), "bucket": BUCKET_KEYS},
}


def merged(inherited: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `own` merged over `inherited`. Both are a file's `config`, without the prefix."""
    # Pulumi turns a null directly under `config` into empty text, also in the file itself.
    own = {key: None if value == "" else value for key, value in own.items()}
    return _merged(inherited, own, StackSettings, ())


def _merged(
    inherited: Mapping[Any, Any], own: Mapping[Any, Any], annotation: Any, path: KeyPath
) -> dict[Any, Any]:
    model = next(filter(_is_model, _options(annotation)), None)
    fields = {it.alias: it for it in model.model_fields.values()} if model else {}
    chosen = {key for key, value in own.items() if value is not None}
    displaced = _displaced(model, path, chosen, set(inherited))
    result = {key: value for key, value in inherited.items() if key not in displaced}
    for key, value in own.items():
        field = fields.get(key)
        if isinstance(value, Mapping) and isinstance(result.get(key), Mapping):
            inner = field.annotation if field else _value_type(annotation)
            result[key] = _merged(result[key], value, inner, (*path, key))
        elif value is None and key in inherited and not _takes_null(model, field, path):
            result.pop(key, None)
        else:
            # A null that removes nothing stays, so that a misspelt key is still reported.
            result[key] = value
    return result


def _displaced(
    model: type[Settings] | None, path: KeyPath, chosen: set[Any], inherited: set[Any]
) -> set[Any]:
    """Returns the inherited keys that cannot stand beside the chosen ones."""
    # Not the other way round: a stray `volume` must not swap a database for an empty one.
    is_external = model is PostgresSettings and "external" in chosen
    if is_external or (path == ("secretStore", "provider") and chosen):
        return inherited - chosen
    for kind, choices in _CHOICES.items():
        if model and issubclass(model, kind) and (made := chosen & choices.keys()):
            kept = {key for choice in made for key in (choice, *choices[choice])}
            return {key for choice, others in choices.items() for key in (choice, *others)} - kept
    return set()


def _takes_null(model: type[Settings] | None, field: FieldInfo | None, path: KeyPath) -> bool:
    """Returns whether null removes a default here, as it does in a stack that extends nothing."""
    if field is None:
        return len(path) > 1 and path[0] == "patches"
    has_default = field.default is not None or model in (Resources, Amounts)
    return has_default and NoneType in _options(field.annotation)


def _value_type(annotation: Any) -> Any:
    """Returns the type of a mapping's values, or None if the annotation is not a mapping's."""
    mappings = (it for it in _options(annotation) if get_origin(it) in (dict, Mapping))
    return next((get_args(it)[1] for it in mappings), None)


def _options(annotation: Any) -> Iterator[Any]:
    """Yields each type of a union, without its constraints."""
    if get_origin(annotation) is Annotated:
        yield from _options(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for option in get_args(annotation):
            yield from _options(option)
    else:
        yield annotation


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Settings)
