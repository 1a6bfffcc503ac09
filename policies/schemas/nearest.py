"""Guesses what was meant by a field or a kind that a schema does not have."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from operator import eq

from ..kube import FieldPath
from .shapes import Shape

_MOST_LEVELS_OFF = 2


def nearest_name(name: str, valid: Collection[str]) -> str | None:
    from difflib import get_close_matches  # Only a mistake pays for the import.

    by_folded = {each.lower(): each for each in valid}
    close = get_close_matches(name.lower(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def misspelt_name(name: str, valid: Collection[str]) -> str | None:
    """Returns the valid name that is only a letter or two away, if there is one.

    A looser match would be wrong, as new fields often extend a name: `restartPolicyRules` did.
    """
    from difflib import SequenceMatcher

    if not (nearest := nearest_name(name, valid)):
        return None
    blocks = SequenceMatcher(None, name.lower(), nearest.lower()).get_matching_blocks()
    longest = max(len(name), len(nearest))
    letters_off = longest - sum(block.size for block in blocks)
    return nearest if letters_off <= (2 if longest > 6 else 1) else None


def proper_place(path: FieldPath, root: Shape) -> str | None:
    """Returns the nearby mapping that does have this field, if the field seems misplaced."""
    *here, name = (key for key in path if isinstance(key, str))
    near = [
        there
        for there in _places(root).get(name, ())
        if abs(len(there) - len(here)) <= _MOST_LEVELS_OFF
        and (all(map(eq, here, there)) or here[-1] == there[-1])
    ]
    if not near:
        return None
    return ".".join(min(near, key=lambda it: abs(len(it) - len(here)))) or "the top level"


@lru_cache(maxsize=64)
def _places(root: Shape) -> dict[str, list[tuple[str, ...]]]:
    places: dict[str, list[tuple[str, ...]]] = {}
    for *place, name in _field_paths(root):
        places.setdefault(name, []).append(tuple(place))
    return places


def _field_paths(shape: Shape) -> Iterator[tuple[str, ...]]:
    for name, part in (shape.items if shape.types == {list} else shape).fields.items():
        yield (name,)
        yield from ((name, *below) for below in _field_paths(part))
