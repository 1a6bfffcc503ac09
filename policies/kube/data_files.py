"""Reads the facts that come with the pack, from the YAML files in its top folder."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from .fields import Field

T = TypeVar("T")


@cache
def built_in(file: str, key: str, read: Callable[[Field], T]) -> list[T]:
    """Returns the entries that a data file of the pack lists under this key."""
    content = (Path(__file__).parents[1] / file).read_bytes()
    # The pack does not depend on ryaml, but stackctl has loaded it, and it is ten times as fast.
    if ryaml := sys.modules.get("ryaml"):
        document = ryaml.loads(content)
    else:
        import yaml

        document = yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return [read(entry) for entry in Field(document, (), document)[key]]
