"""Changes settings in a stack file, and leaves every other character as it is.

`pulumi config set` and the YAML libraries write the whole file anew, which drops blank lines and
moves comments. Here the parser only says where each entry is.
"""

import math
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from ..errors import BadInput
from .config import full_key
from .pulumi_yaml import PulumiYaml
from .rendering import Rendering, render
from .stack_files import StackFile

Keys = Sequence[str]
Edits = Sequence[tuple[Keys, Any]]
"""Settings by their paths, each with its new value, or with None to remove it."""
_BOM = "\ufeff"
_ABSENT = object()


def render_edited(file: StackFile, edits: Edits) -> Rendering:
    """Renders the stack as it would be after the edits, which proves that they can be made."""
    # It lies beside the file, so that `extends` leads to the same place.
    with _draft(file, edits, file.path) as draft:
        edited = StackFile(draft, file.full_name, file.project_folder)
        _require_only(edits, file, edited)
        try:
            return render(edited)
        except BadInput as error:
            raise BadInput(str(error).replace(edited.shown, file.shown)) from None


def write_edits(file: StackFile, edits: Edits) -> StackFile:
    """Makes all of the edits at once, and returns the file as it then is."""
    file, path = _reread(file), file.path.resolve()
    render_edited(file, edits)
    with _draft(file, edits, path) as draft:
        shutil.copymode(path, draft)
        draft.replace(path)
    return _reread(file)


@contextmanager
def _draft(file: StackFile, edits: Edits, beside: Path) -> Iterator[Path]:
    """Writes the edited text under a fixed name, so that the next run removes a killed one's."""
    draft = beside.with_name(f".draft-{beside.name}")
    try:
        draft.write_bytes(_edited(file, edits))
        yield draft
    except OSError as error:
        raise BadInput(f"{file.shown}: cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def undoing(file: StackFile, edits: Edits) -> Edits:
    """Returns the edits that put back what the file itself has now."""
    written = PulumiYaml(file.path).mapping("config")
    undo = []
    for keys, _ in edits:
        value, depth = written.get(_section_key(file, keys[0]), _ABSENT), 1
        while depth < len(keys) and isinstance(value, dict):
            value, depth = value.get(keys[depth], _ABSENT), depth + 1
        if value is None:
            raise BadInput(
                f"{file.shown}: {'.'.join(keys[:depth])} is null, which this command could not put"
                " back if it had to give up. Write out the value that is in use, and run this again"
            )
        undo.append((keys[:depth], None if value is _ABSENT else value))
    return undo


def with_entry(text: str, keys: Keys, value: Any) -> str:
    """Returns the YAML with the entry at this path set, or removed if the value is None."""
    newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    mapping: Any = next(yaml.compose_all(text, yaml.CBaseLoader), None)
    if not isinstance(mapping, yaml.MappingNode):
        return text  # An empty file has no section to edit.
    parent = None
    for depth, key in enumerate(keys, start=1):
        entry = next((it for it in mapping.value if it[0].value == key), None)
        if not (entry and depth < len(keys) and isinstance(entry[1], yaml.MappingNode)):
            break
        parent, mapping = entry
    if value is None:
        return _without(text, entry, mapping) if entry and depth == len(keys) else text
    for inner in reversed(keys[depth:]):
        value = {inner: value}
    written = yaml.safe_dump(
        {key: value}, default_flow_style=bool(mapping.flow_style), width=math.inf, sort_keys=False
    ).strip()
    if mapping.flow_style:
        written = written[1:-1]
    else:
        new_line = newline + " " * mapping.value[0][0].start_mark.column
        written = written.replace("\n", new_line)
    if entry:
        start, old = entry[0].start_mark.index, entry[1]
        if isinstance(old, yaml.ScalarNode) and old.value and not isinstance(value, dict):
            # Only the value is replaced, as a comment may stand between it and its key.
            start, written = old.start_mark.index, written.partition(": ")[2]
        return text[:start] + written + text[_end(text, old) :]
    if mapping.flow_style:
        at = text.index("{", mapping.start_mark.index) + 1
        return text[:at] + written + (", " if mapping.value else "") + text[at:]
    # Directly below its parent's line, a new entry comes between no comment and its key.
    at = _line_end(text, parent.end_mark.index) if parent else 0
    return text[:at] + (new_line + written if parent else written + newline) + text[at:]


def _without(text: str, entry: tuple[Any, Any], mapping: Any) -> str:
    start, end = entry[0].start_mark.index, _end(text, entry[1])
    if mapping.flow_style:
        return text[:start] + text[end:].removeprefix(",").lstrip(" ")
    return text[: text.rfind("\n", 0, start) + 1] + text[end:].partition("\n")[2]


def _line_end(text: str, start: int) -> int:
    return start + len(re.split(r"\r?\n", text[start:], maxsplit=1)[0])


def _end(text: str, node: Any) -> int:
    """Returns where a value ends. The parser lets a block run on over the comments after it."""
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _end(text, node.value[-1][1])
    return len(text[: node.end_mark.index].rstrip())


def _edited(file: StackFile, edits: Edits) -> bytes:
    text = file.path.read_bytes().decode()
    mark, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
    # An edit that breaks the YAML, as one to an anchor does, is reported by `_require_only`.
    with suppress(yaml.YAMLError, ValueError):
        for keys, value in edits:
            if value is None or _setting(file.settings, keys) != value:
                text = with_entry(text, ["config", _section_key(file, keys[0]), *keys[1:]], value)
    return (mark + text).encode()


def _section_key(file: StackFile, section: str) -> str:
    """Returns a section's key as the file spells it, with the project's prefix or without."""
    full = full_key(section, file.project)
    written = PulumiYaml(file.path).mapping("config")
    return next((key for key in written if full_key(key, file.project) == full), full)


def _require_only(edits: Edits, before: StackFile, after: StackFile) -> None:
    """Raises `BadInput` unless the edits have their effect, and no other setting has changed."""

    def others(file: StackFile) -> dict[Keys, Any]:
        paths = [tuple(keys) for keys, _ in edits]
        leaves = _leaves(file.settings)
        return {at: it for at, it in leaves if not any(at[: len(p)] == p for p in paths)}

    wanted = {".".join(keys): (keys, value) for keys, value in edits if value is not None}
    with suppress(BadInput):
        is_set = all(_setting(after.settings, keys) == value for keys, value in wanted.values())
        if is_set and others(after) == others(before):
            return
    raise BadInput(
        f"{before.shown}: cannot change {', '.join(wanted)} and nothing else. Write that section"
        " out in this file, with no YAML anchor or alias, and run this again"
    )


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(value, dict):
        yield path, value
        return
    for key, inner in value.items():
        yield from _leaves(inner, (*path, key))


def _setting(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _reread(file: StackFile) -> StackFile:
    return StackFile(file.path, file.full_name, file.project_folder)
