"""Writes findings as JSON for programs, and as text for people."""

import json
from collections.abc import Iterator, Sequence

from ..terminal import count, printable
from .findings import Finding

_FIELDS = ("id", "object", "status", "cause", "fix")


def as_json(findings: Sequence[Finding]) -> str:
    checks = [{name: getattr(each, name) for name in _FIELDS} for each in findings]
    return json.dumps({"checks": checks}, indent=2) + "\n"


def as_text(findings: Sequence[Finding]) -> str:
    return "".join(f"{printable(line)}\n" for line in _lines(findings))


def _lines(findings: Sequence[Finding]) -> Iterator[str]:
    alike: dict[tuple[str, str, str, str], list[str]] = {}
    for each in findings:
        if each.status != "ok":
            alike.setdefault((each.status, each.id, each.cause, each.fix), []).append(each.object)
    for (status, check, cause, fix), objects in alike.items():
        yield f"{status}: {check}: {'; '.join(objects)}"
        yield f"  {cause}"
        yield from (f"    {line}" for line in fix.split("\n"))
        yield ""
    troubled = {check for _, check, _, _ in alike}
    if passed := {each.id for each in findings} - troubled:
        yield f"{count(len(passed), 'check')} passed. `--format json` lists every result."
    failed = sum(status == "failed" for status, *_ in alike)
    yield f"Failed: {failed}. Warnings: {len(alike) - failed}."


FORMATS = {"text": as_text, "json": as_json}
