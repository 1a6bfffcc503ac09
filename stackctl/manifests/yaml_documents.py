"""Cuts a YAML file into documents, which are read, and later searched for lines, one at a time.

So a broken document hides no other, an unusual one slows no other, and finding a field's line
costs one object's parse, however large the file.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any

from . import quick_yaml
from .limits import AliasBudget, PastLimit
from .model import Document, Keys, ReadError
from .parallel import parallel_map

_BEFORE_DOCUMENT = re.compile(r"\n(?:(?=---(?:[ \t\n]|\Z))|\.\.\.[ \t]*\n)")
_VERSION_DIRECTIVE = re.compile(r"^%YAML .*", re.MULTILINE)
_FIRST_ITEM = re.compile(r"\nitems:\n(?=( *)- )")
_TOP_LEVEL_KEY = re.compile(r"\n(?=[^\s#-])")


def read_yaml(text: str) -> Iterator[Document | ReadError]:
    if "%" in text and "%YAML " in text:  # One character is found many times faster.
        text = _VERSION_DIRECTIVE.sub("", text)
    budget = AliasBudget()
    pieces = list(_cut(text, _BEFORE_DOCUMENT, 1))
    values = parallel_map(quick_yaml.read, [piece for piece, _ in pieces])
    for (piece, line), value in zip(pieces, values, strict=True):
        try:
            if value is quick_yaml.DECLINED:
                yield _read_list(piece, line, budget) or _read_piece(piece, line, budget)
            else:
                yield Document(value, functools.partial(_line_in, piece, line))
        except PastLimit as error:
            yield error
            return
        except ReadError as error:
            yield error


def _cut(text: str, boundary: re.Pattern[str], line: int) -> Iterator[tuple[str, int]]:
    start = 0
    for match in boundary.finditer(text):
        piece = text[start : match.end()]
        yield piece, line
        line += piece.count("\n")
        start = match.end()
    yield text[start:], line


def _read_piece(text: str, line: int, budget: AliasBudget) -> Document:
    value = quick_yaml.read(text)
    if value is quick_yaml.DECLINED:
        value = _read_exactly(text, line, budget).value
    return Document(value, functools.partial(_line_in, text, line))


def _read_list(text: str, line: int, budget: AliasBudget) -> Document | None:
    """Reads a `List` as kubectl writes it, item by item. Returns None if it must be read whole."""
    first = _FIRST_ITEM.search(text)
    if not first:
        return None
    start = first.end()
    after = _TOP_LEVEL_KEY.search(text, start)
    end = after.end() if after else len(text)
    without_items = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    pieces = _cut(
        text[start:end], re.compile(rf"\n(?={first[1]}- )"), line + text.count("\n", 0, start)
    )
    try:
        wrapper = _read_piece(without_items, line, budget)
        items = [_read_piece(piece, piece_line, budget) for piece, piece_line in pieces]
    except PastLimit:
        raise
    except ReadError:  # An alias or a quoted string reaches across items, or one is broken.
        return None
    if not isinstance(wrapper.value, dict) or wrapper.value.get("items", ...) is not None:
        return None
    if not all(isinstance(item.value, list) and len(item.value) == 1 for item in items):
        return None

    def line_of(keys: Keys) -> int:
        match keys:
            case ["items", int(index), *rest] if 0 <= index < len(items):
                return items[index].line_of([0, *rest])
        return wrapper.line_of(keys)

    value: dict[str, Any] = {**wrapper.value, "items": [item.value[0] for item in items]}
    return Document(value, line_of)


def _line_in(text: str, first_line: int, keys: Keys) -> int:
    try:
        return _with_lines(text, first_line).line_of(keys)
    except ReadError as error:  # The two parsers disagree; a rough line beats no finding.
        return error.line


@functools.lru_cache(maxsize=8)
def _with_lines(text: str, first_line: int) -> Document:
    return _read_exactly(text, first_line, AliasBudget())


def _read_exactly(text: str, first_line: int, budget: AliasBudget) -> Document:
    from .exact_yaml import ExactDocument  # Ordinary manifests with no findings never need PyYAML.

    exact = ExactDocument(text, first_line, budget)
    return Document(exact.value, exact.line_of)
