"""Reads YAML with the types that Kubernetes gives it, within limits, and finds a field's line.

It builds values from libyaml's events, so that nothing recurses and no alias is ever expanded.
"""

from collections.abc import Callable
from typing import Any

import yaml

from . import scalars
from .hints import YAML_HINTS, hint
from .limits import MAX_DEPTH, TOO_DEEP, AliasBudget, PastLimit
from .model import Keys, ReadError

_RESOLVED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_BYTES_PER_VALUE = 8  # So that aliases of empty values are not free.
_MERGE = object()
_NO_KEY = object()


class _Node:
    """A value, with its size and height once aliases are expanded, and its members' lines."""

    __slots__ = ("height", "key", "key_line", "line", "members", "size", "value")

    def __init__(self, value: Any, line: int, size: int = _BYTES_PER_VALUE) -> None:
        self.value = value
        self.line = self.key_line = line
        self.size = size
        self.height = 0
        self.members: dict[str | int, tuple[int, _Node]] = {}
        self.key: Any = _NO_KEY


class ExactDocument:
    """One parsed YAML document, which starts on `first_line` of its file, with its lines."""

    def __init__(self, text: str, first_line: int, budget: AliasBudget) -> None:
        try:
            self._root = _build(text, first_line, budget)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, text, first_line) from None
        except yaml.reader.ReaderError as error:
            line = first_line + text.encode().count(b"\n", 0, error.position)
            raise ReadError(line, "not valid YAML: control characters are not allowed") from None
        self.value = self._root.value

    def line_of(self, keys: Keys) -> int:
        """Returns the line of this field, or of its nearest ancestor that exists."""
        line, node = self._root.line, self._root
        for key in keys:
            if key not in node.members:
                break
            line, node = node.members[key]
        return line


def _build(text: str, first_line: int, budget: AliasBudget) -> _Node:
    anchors: dict[str, _Node] = {}
    open_nodes: list[tuple[_Node, str | None]] = []
    root = _Node(None, first_line)
    next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
    while event := next_event():
        line = first_line + event.start_mark.line
        if type(event) is yaml.ScalarEvent:
            node = _Node(_scalar(event), line, _BYTES_PER_VALUE + len(event.value))
            anchor = event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(open_nodes) >= MAX_DEPTH:
                raise PastLimit(line, TOO_DEEP)
            node = _Node({} if type(event) is yaml.MappingStartEvent else [], line)
            open_nodes.append((node, event.anchor))
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            node, anchor = open_nodes.pop()
            line = node.line
        elif type(event) is yaml.AliasEvent:
            if event.anchor not in anchors:
                cause = "an alias has no finished anchor before it in this document"
                raise ReadError(line, f"{cause}; quote text that starts with *")
            node, anchor = anchors[event.anchor], None
            budget.spend(node.size, line)
            if len(open_nodes) + node.height > MAX_DEPTH:
                raise PastLimit(line, TOO_DEEP)
        else:
            continue
        if anchor:
            anchors[anchor] = node
        if open_nodes:
            _attach(open_nodes[-1][0], node, line, at_top=len(open_nodes) == 1)
        else:
            root = node
    return root


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.tag in _RESOLVED_TAGS or (event.tag is None and not event.style):
        return _MERGE if event.value == "<<" else scalars.resolve(event.value)
    return event.value


def _attach(parent: _Node, node: _Node, line: int, at_top: bool) -> None:
    parent.size += node.size
    if node.height >= parent.height:
        parent.height = node.height + 1
    value = "<<" if node.value is _MERGE else node.value
    if type(parent.value) is list:
        parent.members[len(parent.value)] = line, node
        parent.value.append(value)
    elif parent.key is _NO_KEY:
        if isinstance(value, dict | list):
            raise ReadError(line, "a mapping or a list is used as a key; quote the value")
        if at_top and value == "kind" and "kind" in parent.value:
            # Any other repeated key is replaced, as kubectl does. This one would lose an object.
            raise ReadError(line, "a second `kind` in one document; put `---` between objects")
        parent.key = _MERGE if node.value is _MERGE else scalars.as_key(value)
        parent.key_line = line
    else:
        key, parent.key = parent.key, _NO_KEY
        if key is _MERGE:
            _merge(parent, node, line)
        else:
            parent.members[key] = parent.key_line, node
            parent.value[key] = value


def _merge(parent: _Node, merged: _Node, line: int) -> None:
    """Applies `<<`. As in kubectl, and against the standard, it replaces the keys above it."""
    is_list = type(merged.value) is list
    for source in reversed([node for _, node in merged.members.values()] if is_list else [merged]):
        if type(source.value) is not dict:
            raise ReadError(line, "`<<` needs a mapping or a list of mappings")
        parent.value.update(source.value)
        parent.members.update(source.members)


def _syntax_error(error: yaml.MarkedYAMLError, text: str, first_line: int) -> ReadError:
    # libyaml's `problem` and `context` are fixed phrases, never a piece of the input.
    last_line = first_line + text.rstrip("\n").count("\n")
    line = min(first_line + (error.problem_mark.line if error.problem_mark else 0), last_line)
    started_on = first_line + error.context_mark.line if error.context_mark else line
    if "nesting depth" in str(error.problem):  # libyaml, looking ahead, met its own limit first.
        return PastLimit(line, TOO_DEEP)
    cause = f"not valid YAML: {error.problem}"
    if started_on != line:
        cause += f" ({error.context} that starts on line {started_on})"
    until_here = text.split("\n", line - first_line + 1)[: line - first_line + 1]
    # The parser often notices only on the line after the mistake.
    return ReadError(line, cause + hint("\n".join(until_here[-2:]), YAML_HINTS), started_on)
