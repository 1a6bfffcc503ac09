"""Writes the report of a change in each output format."""

from collections.abc import Callable

from ..report import Report
from .json_report import as_json
from .markdown import as_markdown
from .text import as_text

FORMATS: dict[str, Callable[[Report], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}

__all__ = ["FORMATS", "as_json", "as_markdown", "as_text"]
