"""Typed reads from a manifest that remember where each value came from."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, Final, TypeVar

T = TypeVar("T")
Manifest = dict[str, Any]
FieldPath = tuple[str | int, ...]

_blank = object.__new__


class Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN: Final = Unknown.UNKNOWN
"""Stands in a manifest for a value that is only known once something has been deployed."""


class Fragment(dict[str, Any]):
    """Part of an object that lives elsewhere: what it leaves out is unknown, not defaulted."""

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, UNKNOWN)


def as_fragment(manifest: Manifest) -> Manifest:
    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return Fragment({key: convert(item) for key, item in value.items()})
        return [convert(item) for item in value] if isinstance(value, list) else value

    return Fragment(convert(manifest), metadata=manifest.get("metadata"))


def dotted(path: FieldPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


class Unreadable(Exception):
    """A value is unknown or malformed. The text never quotes it, as it may be a secret."""

    def __init__(self, field: "Field", expected: str) -> None:
        self.field = field
        self.unknown = field.value is UNKNOWN
        cause = "is not known yet" if self.unknown else f"is not {expected}"
        super().__init__(f"{dotted(field.path) or 'the object'} {cause}")


class _SkipUnknown:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, Unreadable) and error.unknown


skip_unknown = _SkipUnknown()
"""`with skip_unknown:` leaves the block at an unknown value. A malformed one is still raised."""


class Field:
    """A place in a manifest. Null reads as absent; anything else unexpected is `Unreadable`.

    Stepping into an unknown value gives an unknown value, so only reading it raises.
    """

    __slots__ = ("manifest", "path", "value")

    def __init__(self, value: Any, path: FieldPath, manifest: Manifest) -> None:
        self.value = value
        self.path = path
        self.manifest = manifest

    def __getitem__(self, key: str) -> "Field":
        value = self.value
        if isinstance(value, dict):
            value = value.get(key)
        elif value is UNKNOWN:
            return self
        elif value is not None:
            raise Unreadable(self, "a mapping")
        # Rules spend more time here than anywhere, and `__init__` would be a third of it.
        field = _blank(Field)
        field.value = value
        field.path = self.path + (key,)  # noqa: RUF005
        field.manifest = self.manifest
        return field

    def __iter__(self) -> Iterator["Field"]:
        if isinstance(self.value, list):
            for position, item in enumerate(self.value):
                yield Field(item, (*self.path, position), self.manifest)
        elif self.value is not None:
            raise Unreadable(self, "a list")

    def __bool__(self) -> bool:
        """Whether the field is set at all."""
        if self.value is UNKNOWN:
            raise Unreadable(self, "known")
        return self.value is not None

    def text(self, default: str = "") -> str:
        value = self.value
        if value is None or isinstance(value, str):
            return value or default
        raise Unreadable(self, "text")

    def texts(self) -> list[str]:
        return [item.text() for item in self]

    def flag(self, default: bool = False) -> bool:
        return default if self.value is None else self._read(bool, "true or false")

    def mapping(self) -> dict[Any, Any]:
        return {} if self.value is None else self._read(dict, "a mapping") or {}

    def integer(self, default: int) -> int:
        value = self.value
        if value is None:
            return default
        # Pulumi carries every number as a float.
        if type(value) is int or (isinstance(value, float) and value.is_integer()):
            return int(value)
        raise Unreadable(self, "a whole number")

    def _read(self, kind: type[T], expected: str) -> T:
        if isinstance(self.value, kind):
            return self.value
        raise Unreadable(self, expected)
