"""Loads Pulumi.yaml and stack files as the Pulumi CLI does.

That differs from kubectl: `no` is text, and a key that is written twice is an error.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ..errors import BadInput
from ..manifests import scalars
from ..manifests.exact_yaml import ExactDocument
from ..manifests.limits import MIB, AliasBudget
from ..manifests.model import ReadError

MAX_BYTES = MIB
_PLAIN = "!plain"


def shown_path(path: Path) -> str:
    """Returns a path for messages: a relative one if possible, which SARIF needs."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith(os.pardir) else relative


class PulumiYaml:
    """One of Pulumi's YAML files, with its lines. A file that is unreadable raises `BadInput`."""

    def __init__(self, path: Path) -> None:
        self.shown = shown_path(path)
        try:
            with path.open("rb") as stream:
                raw = stream.read(MAX_BYTES + 1)
            if len(raw) > MAX_BYTES:
                raise ReadError(1, f"is larger than the limit of {MAX_BYTES // MIB} MiB")
            text = raw.decode("utf-8-sig")
            # Parsed first, because it enforces the limits on nesting and aliases.
            self._located = ExactDocument(text, 1, AliasBudget())
            data = next(yaml.load_all(text, _Loader), None)
            if not isinstance(data, dict | None):
                raise ReadError(1, "expected a mapping with a `config` key")
        except OSError as error:
            raise BadInput(f"{self.shown}: cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise BadInput(f"{self.shown}: is not UTF-8; save it as UTF-8") from None
        except ReadError as error:
            raise BadInput(f"{self.shown}:{error.line}: {error.cause}") from None
        self.data: dict[str, Any] = data or {}

    def mapping(self, key: str) -> dict[str, Any]:
        """Returns the mapping under a top-level key, which is empty if the key is absent."""
        value = self.data.get(key) or {}
        if not isinstance(value, dict):
            raise BadInput(f"{self.shown}:{self.line_of([key])}: {key}: expected a mapping")
        return value

    def line_of(self, keys: Sequence[str | int]) -> int:
        return self._located.line_of(keys)


class _Loader(yaml.CBaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return _PLAIN if kind is yaml.ScalarNode and implicit[0] else ""

    def construct_scalar(self, node: Any) -> Any:
        if node.tag != _PLAIN:
            return node.value
        value = scalars.resolve(node.value)
        is_old_boolean = isinstance(value, bool) and node.value.lower() not in ("true", "false")
        return node.value if is_old_boolean else value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = key_node.value, self.construct_object(value_node, deep=True)
            if key == "<<" and key_node.tag == _PLAIN:
                for source in value if isinstance(value, list) else [value]:
                    merged = source | merged
            elif key in own:
                raise ReadError(key_node.start_mark.line + 1, f"the key {key!r} is written twice")
            else:
                own[key] = value
        return merged | own
