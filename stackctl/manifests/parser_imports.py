"""Imports the two YAML parsers cheaply. Imported as usual, they take a tenth of a `check`.

Each function relies on a private detail of its library, and a test fails if that detail changes.
"""

import re
import sys
from importlib import import_module
from typing import Any

from agent_stack.policies.kube.lazy import lazy_pattern


def import_ryaml() -> Any:
    """Imports ryaml without PyYAML, which ryaml wants only as a base for its exception classes."""
    if "yaml" in sys.modules:
        return import_module("ryaml")
    sys.modules["yaml"] = None  # type: ignore[assignment]  # Importing it now fails.
    try:
        return import_module("ryaml")
    finally:
        del sys.modules["yaml"]


def import_pyyaml() -> None:
    """Imports PyYAML so that its regular expressions compile on first use, which is often never.

    It works because PyYAML keeps each pattern only to call the pattern's methods.
    """
    if "yaml" in sys.modules:
        return
    compile_now = re.compile
    vars(re)["compile"] = lazy_pattern
    try:
        import_module("yaml")
    finally:
        vars(re)["compile"] = compile_now
