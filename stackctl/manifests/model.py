"""The results of reading manifests: objects, their origins and the errors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from agent_stack.policies.kube import Manifest

Keys = Sequence[str | int]

# Returns the line of a field, or of its nearest ancestor that exists. It parses on demand.
LineOf = Callable[[Keys], int]


class Document(NamedTuple):
    """One YAML or JSON document, as JSON data."""

    value: Any
    line_of: LineOf


class Origin(NamedTuple):
    """The file that an object came from, and a way to find the lines of its fields."""

    file: str
    line_of: LineOf
    cluster: str = ""
    """Tells a program's clusters apart. The rules relate only the objects of one cluster."""


class Problem(NamedTuple):
    """Input that could not be read. The message never quotes the input, which may be secret."""

    file: str
    line: int
    message: str


class ReadError(Exception):
    """A document cannot be read. Others in its file still can."""

    def __init__(self, line: int, cause: str, started_on: int | None = None) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause
        self.started_on = started_on or line


class Manifests:
    """The objects in the order of reading, and the input that was skipped or unreadable."""

    def __init__(self, files: Sequence[str] = (), unread: Sequence[str] = ()) -> None:
        self.objects: list[Manifest] = []
        self.problems: list[Problem] = []
        self.files = list(files)
        self.skipped: list[str] = []
        self.unread = list(unread)
        """The parts of a program whose objects only the engine can produce, such as charts."""
        self._origins: dict[int, Origin] = {}

    def add(self, obj: Manifest, origin: Origin) -> None:
        self.objects.append(obj)
        self._origins[id(obj)] = origin

    def origin_of(self, obj: object) -> Origin:
        """Returns where an object came from. It must be one of `objects` itself, and not a copy."""
        return self._origins[id(obj)]
