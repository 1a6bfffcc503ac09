"""Strict reads for settings files, in which a misspelling must never pass."""

from collections.abc import Collection

from .fields import Field, Unreadable


def suggestion(word: object, valid: Collection[str]) -> str:
    """Returns "did you mean ...?" for the nearest valid word, or else lists the valid words."""
    from difflib import get_close_matches  # Only a mistake pays for the import.

    close = get_close_matches(str(word), valid, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(sorted(valid))}"


def only_keys(field: Field, valid: Collection[str], what: str = "key") -> None:
    for key in field.mapping():
        if key not in valid:
            raise Unreadable(field[str(key)], f"a known {what}: {suggestion(key, valid)}")


def choice(field: Field, valid: Collection[str]) -> str:
    if not isinstance(field.value, str) or field.value not in valid:
        raise Unreadable(field, f"one of {', '.join(valid)}")
    return field.value


def required_text(field: Field) -> str:
    if not field.text().strip():
        raise Unreadable(field, "set")
    return field.text()
