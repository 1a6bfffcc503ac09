"""Gives policy findings their file and line, and writes them in each format of `check`."""

from collections.abc import Callable

from .github import as_github
from .json_report import as_json
from .results import Located, Results, locate
from .sarif import as_sarif
from .text import as_text

FORMATS: dict[str, Callable[[Results], str]] = {
    "text": as_text,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
}

__all__ = ["FORMATS", "Located", "Results", "locate"]
