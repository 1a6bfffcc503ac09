"""Where a container keeps its state."""

from typing import NamedTuple

from .mounts import clean
from .process import Process


class StatePath(NamedTuple):
    """A folder in which a container keeps its state."""

    path: str | None
    """The folder, or None if a variable moves it to somewhere that the objects do not show."""
    variable: str | None = None
    """The variable that moved it, if any. The path may then be a secret, so never quote it."""
    is_settled: bool = True
    """Whether the path is certain. A source of variables that is not checked may move it."""

    @property
    def label(self) -> str:
        return f"the folder that {self.variable} names" if self.variable else str(self.path)


def state_paths(process: Process) -> list[StatePath]:
    """Returns the image's state paths. A variable in `stateVariables` can move the first path."""
    facts = process.facts
    if not (facts.state_paths and process.serves):
        return []
    environment = process.environment()
    if any(environment[name].is_set for name in facts.stateless_with or ()):
        return []
    first, *others = (StatePath(clean(path)) for path in facts.state_paths)
    for entry in facts.state_variables or ():
        name, _, below = entry.partition("/")
        variable = environment[name]
        if variable.is_set and variable.presumed != "":
            value = variable.presumed or ""
            path = clean(f"{value}/{below}") if value.startswith("/") else None
            return [StatePath(path, name, first.is_settled), *others]
        if not (variable.is_set or variable.is_unset):
            first = first._replace(is_settled=False)
    return [first, *others]
