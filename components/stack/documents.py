"""Loads one of Pulumi's YAML files, with each scalar as it is spelt and each key's line.

No error quotes the file, which may be any file that a stranger's pull request names.
"""

import math
import re
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer, ComposerError

from ..core.problems import KeyPath

_MAX_BYTES = 2**20
_MAX_EXPANDED_BYTES = 8 * 2**20
_BYTES_PER_VALUE = 40
_MAX_DEPTH = 100
_TOO_DEEP = f"is nested deeper than the limit of {_MAX_DEPTH} levels"
_NULL, _TEXT, _MERGE = (f"tag:yaml.org,2002:{name}" for name in ("null", "str", "merge"))

_BOOLEAN = re.compile(r"true|True|TRUE|false|False|FALSE")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]{0,19})")
_OCTAL = re.compile(r"[-+]?0[0-7]*")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_SEPARATOR = re.compile(r"(?<=[0-9])_(?=[0-9])")


class Unquoted(str):
    """The text of a scalar without quotes, which Pulumi may take for a number or a date."""


class Unreadable(ValueError):
    """Raised for a file that cannot be loaded. The message is the cause."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


class Document:
    """The first YAML document of a file. A file that does not exist is empty."""

    def __init__(self, file: Path) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.blank: list[KeyPath] = []
        """The keys that have nothing after them, not even `null`."""
        self._bytes_left = _MAX_EXPANDED_BYTES
        roots = _compose(file)
        data = self._build(roots[0], ()) if roots else None
        self.later_documents = [_line(it) for it in roots[1:] if it.value]
        """The line of each further document that is not empty. Pulumi does not read them."""
        if not isinstance(data, dict | None):
            raise Unreadable("expected a mapping with a `config` key")
        self.data: dict[str, Any] = data or {}

    def _build(self, node: yaml.Node, path: KeyPath) -> Any:
        self._spend(node, len(path))
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*path, index): _line(it) for index, it in enumerate(node.value)}
            return [self._build(it, (*path, index)) for index, it in enumerate(node.value)]
        built = {}
        for key, (line, value) in self._members(node, len(path)).items():
            self.lines[*path, key] = line
            if value.tag == _NULL and not value.value:
                self.blank.append((*path, key))
            built[key] = self._build(value, (*path, key))
        return built

    def _members(self, node: yaml.Node, depth: int) -> dict[Any, tuple[int, yaml.Node]]:
        """Returns each key's line and value in a mapping, with those that `<<` brings in."""
        self._spend(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise Unreadable("`<<` needs a mapping or a list of mappings", _line(node))
        own: dict[Any, tuple[int, yaml.Node]] = {}
        merged: dict[Any, tuple[int, yaml.Node]] = {}
        for key, value in node.value:
            self._spend(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise Unreadable("a mapping or a list is used as a key", _line(key))
            if key.tag == _MERGE:
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._members(source, depth + 1) | merged
            elif _scalar(key) in own:
                raise Unreadable("this key is written twice", _line(key))
            else:
                own[_scalar(key)] = _line(key), value
        return merged | own

    def _spend(self, node: yaml.Node, depth: int) -> None:
        """Enforces the limits, since a few lines of aliases can stand for gigabytes."""
        text = node.value if isinstance(node, yaml.ScalarNode) else ""
        self._bytes_left -= _BYTES_PER_VALUE + len(text)
        if self._bytes_left < 0:
            raise Unreadable("expands past the limit of 8 MiB", _line(node))
        if depth > _MAX_DEPTH:
            raise Unreadable(_TOO_DEEP, _line(node))


def as_pulumi_reads(written: Any) -> Any:
    """Returns the value that Pulumi would pass on: `0o17` and `017` are 15, and `no` is text.

    A date stays as it is spelt, since the spelling check refuses it.
    """
    if isinstance(written, dict):
        return {str(key): as_pulumi_reads(value) for key, value in written.items()}
    if isinstance(written, list):
        return list(map(as_pulumi_reads, written))
    if not isinstance(written, Unquoted) or written.startswith("_"):
        return written and str(written)
    if _BOOLEAN.fullmatch(written):
        return written.lower() == "true"
    digits = _SEPARATOR.sub("", written) if written.startswith(".") else written.replace("_", "")
    base = 8 if _OCTAL.fullmatch(digits) else 0
    if (base or _INTEGER.fullmatch(digits)) and -(2**63) <= (whole := int(digits, base)) < 2**64:
        return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return str(written)


def _compose(file: Path) -> list[yaml.Node]:
    try:
        if not file.exists():
            return []
        if not file.is_file() or file.stat().st_size > _MAX_BYTES:
            raise Unreadable("expected a file of at most 1 MiB")
        return list(yaml.compose_all(file.read_bytes(), _Loader))
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None
    except RecursionError:
        raise Unreadable(_TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        # libyaml's problems are fixed phrases, but the composer's quote an anchor's name.
        is_about_anchors = isinstance(error, ComposerError)
        cause = "an alias needs exactly one anchor" if is_about_anchors else error.problem
        if "cannot start any token" in str(cause):
            cause = f"{cause}; indent with spaces, and quote text that starts with @ or `"
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Unreadable(f"not valid YAML: {cause}", line) from None
    except yaml.YAMLError:
        raise Unreadable("is not UTF-8 text; save it as UTF-8") from None


def _scalar(node: yaml.ScalarNode) -> str | None:
    if node.tag == _NULL:
        return None
    return str(node.value) if node.style or node.tag == _TEXT else Unquoted(node.value)


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


class _Loader(Composer, yaml.CSafeLoader):
    """Parses with libyaml, which accepts the tabs that Pulumi does, and composes in Python, since
    in C deep nesting would overflow the stack."""

    def __init__(self, stream: bytes) -> None:
        yaml.CSafeLoader.__init__(self, stream)
        Composer.__init__(self)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Returns a node's tag. Only a scalar written with `!!str` keeps the tag for text."""
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return "!untagged" if tag == _TEXT else tag
