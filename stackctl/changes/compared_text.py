"""Text that is printed one way and compared another way."""

from typing import Any, Self


class ComparedText(str):
    """A string that prints as its text, but is equal to whatever its `compared_as` is equal to.

    This makes `1Gi` equal to `1024Mi`, and lets two values that both print as `(redacted)` differ.
    """

    compared_as: Any

    def __new__(cls, text: str, compared_as: Any) -> Self:
        created = super().__new__(cls, text)
        created.compared_as = compared_as
        return created

    def __eq__(self, other: object) -> bool:
        theirs = other.compared_as if isinstance(other, ComparedText) else other
        return bool(self.compared_as == theirs)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = None  # type: ignore[assignment]


def as_json_data(value: Any) -> Any:
    """Returns a copy with sorted keys, in which each `ComparedText` is only its text."""
    if isinstance(value, dict):
        return {key: as_json_data(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [as_json_data(item) for item in value]
    return value if value is None or isinstance(value, int | float) else str(value)
