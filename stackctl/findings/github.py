"""Writes the result of a check as workflow commands, which GitHub shows as annotations."""

from agent_stack.policies import Finding

from ..terminal import printable
from .results import Results
from .text import summary


def as_github(results: Results) -> str:
    lines = [
        _command("error", problem.file, problem.line, "unreadable manifest", problem.message)
        for problem in results.problems
    ]
    lines += (_annotation(it.level, it, it.message, f"Fix: {it.fix}") for it in results.findings)
    lines += (_annotation("notice", it, f"Waived: {it.reason}") for it in results.waived)
    return "".join(f"{line}\n" for line in [*lines, summary(results)])


def warning_command(message: str) -> str:
    """Returns the line that makes GitHub Actions show a warning on the run."""
    return f"::warning::{_data(message)}"


def _annotation(level: str, finding: Finding, *body: str) -> str:
    return _command(level, finding.file, finding.line, f"{finding.rule}: {finding.subject}", *body)


def _command(level: str, file: str, line: int, title: str, *body: str) -> str:
    properties = f"file={_property(file)},line={line},title={_property(title)}"
    return f"::{level} {properties}::{'%0A'.join(map(_data, body))}"


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
