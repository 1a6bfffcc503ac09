"""Typed reads from a manifest that remember where each value came from."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, Final

Manifest = dict[str, Any]
FieldPath = tuple[str | int, ...]


class Unknown(Enum):
    """Marks a value that is only known once something has been deployed. See `UNKNOWN`."""

    UNKNOWN = "unknown"


UNKNOWN: Final = Unknown.UNKNOWN
"""Stands in a manifest for a value that is only known once something has been deployed."""


class Fragment(dict[str, Any]):
    """Part of an object that lives elsewhere. What it leaves out is unknown, and not a default."""

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, UNKNOWN)


def as_fragment(manifest: Manifest) -> Manifest:
    """Returns a copy in which every omitted field outside `metadata` reads as `UNKNOWN`."""
    return Fragment(copy_as(Fragment, manifest), metadata=manifest.get("metadata"))


def copy_as(mapping_type: type, value: Any) -> Any:
    """Returns a deep copy of JSON data in which every mapping has this type."""
    if isinstance(value, dict):
        return mapping_type({key: copy_as(mapping_type, item) for key, item in value.items()})
    return [copy_as(mapping_type, item) for item in value] if isinstance(value, list) else value


def dotted(path: FieldPath) -> str:
    """Returns the path as users write it, such as `spec.containers[0].image`."""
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

    # Only a finding needs a field's path, so a field just links to its parent. One that has no
    # parent keeps its path and its manifest in place of the key.
    __slots__ = ("_key", "_parent", "value")

    def __init__(self, value: Any, path: FieldPath, manifest: Manifest) -> None:
        self.value = value
        self._parent: Field | None = None
        self._key: Any = path, manifest

    @property
    def path(self) -> FieldPath:
        """The keys and list indices that lead from the top of the manifest to this field."""
        return self._key[0] if self._parent is None else (*self._parent.path, self._key)

    @property
    def manifest(self) -> Manifest:
        """The whole object that this field is part of."""
        return self._key[1] if self._parent is None else self._parent.manifest

    def __getitem__(self, key: str) -> "Field":
        value = self.value
        if value is not None:
            if type(value) is dict or isinstance(value, dict):
                value = value.get(key)
            elif value is UNKNOWN:
                return self
            else:
                raise Unreadable(self, "a mapping")
        child: Field = _Child()
        child.value, child._parent, child._key = value, self, key
        return child

    def entries_with(self, key: str | None = None) -> Iterator["Field"]:
        """Iterates over this list, but skips each entry that is known to omit `key`."""
        if self.value is None:
            return
        if not isinstance(self.value, list):
            raise Unreadable(self, "a list")
        for position, value in enumerate(self.value):
            if key is None or type(value) is not dict or key in value:
                child = _Child()
                child.value, child._parent, child._key = value, self, position
                yield child

    __iter__ = entries_with

    def omits(self, *keys: str) -> bool:
        """Returns whether this mapping is known to have none of the keys, and never raises.

        It lets a rule return early. It is false for an unknown or malformed value, so that the
        reads that follow still report that value.
        """
        value = self.value
        return value is None or (type(value) is dict and value.keys().isdisjoint(keys))

    def __bool__(self) -> bool:
        """Returns whether the field is set at all, so an empty or false value counts as true."""
        if self.value is UNKNOWN:
            raise Unreadable(self, "known")
        return self.value is not None

    def text(self, default: str = "") -> str:
        """Returns the text, or `default` if it is absent or empty."""
        value = self.value
        if value is None or isinstance(value, str):
            return value or default
        raise Unreadable(self, "text")

    def texts(self) -> list[str]:
        return [] if self.value is None else [item.text() for item in self]

    def flag(self, default: bool = False) -> bool:
        value = self.value
        if value is None:
            return default
        if type(value) is bool:
            return value
        raise Unreadable(self, "true or false")

    def mapping(self) -> dict[Any, Any]:
        value = self.value
        if value is None or isinstance(value, dict):
            return value or {}
        raise Unreadable(self, "a mapping")

    def integer(self, default: int) -> int:
        value = self.value
        if value is None:
            return default
        # Pulumi carries every number as a float.
        if type(value) is int or (isinstance(value, float) and value.is_integer()):
            return int(value)
        raise Unreadable(self, "a whole number")


class _Child(Field):
    """A field whose maker fills it in, since calling `__init__` would double the cost of a read."""

    __slots__ = ()
    __init__ = object.__init__
