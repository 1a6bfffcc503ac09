"""Measurements against their targets."""

from collections.abc import Iterable
from typing import NamedTuple

from .timing import Timing


class Result(NamedTuple):
    """One measurement and its target, which is a row of the report."""

    work: str
    measured: float
    at_most: float
    unit: str
    detail: str = ""

    @property
    def is_met(self) -> bool:
        return self.measured <= self.at_most


def ratio(work: str, timing: Timing, baseline: Timing, at_most: float) -> Result:
    """Returns a result for a time as a multiple of a baseline's time."""
    detail = f"{timing.seconds:.2f} s against {baseline.seconds:.2f} s"
    return Result(work, timing.seconds / baseline.seconds, at_most, "x", detail)


def memory(work: str, timing: Timing, at_most: float) -> Result:
    """Returns a result for a command's peak memory, with a target in megabytes."""
    return Result(work, timing.megabytes, at_most, " MB")


def table(results: Iterable[Result]) -> str:
    """Returns the results as a Markdown table."""
    rows = [("Work", "Measured", "At most", "Verdict", "Detail"), ("---",) * 5, *map(_row, results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(result: Result) -> tuple[str, ...]:
    work, measured, at_most, unit, detail = result
    shown = f"{measured:.2f}" if unit and measured < 50 else f"{measured:.0f}"
    verdict = "met" if result.is_met else "MISSED"
    return work, f"{shown}{unit}", f"{at_most:g}{unit}", verdict, detail
