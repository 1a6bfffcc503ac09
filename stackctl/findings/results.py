"""A report of the policies, joined to the places that its objects came from."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_stack.policies import Finding, Report

from ..manifests import Manifests, Problem


class Located(NamedTuple):
    """A finding and its place. `reason` is that of its waiver, if it has one."""

    rule: str
    level: str
    kind: str
    namespace: str | None
    name: str
    message: str
    fix: str
    file: str
    line: int
    reason: str | None = None

    @property
    def subject(self) -> str:
        return f"{self.kind} {f'{self.namespace}/' if self.namespace else ''}{self.name}"


class Results(NamedTuple):
    findings: list[Located]
    waived: list[Located]
    problems: list[Problem]
    objects: int
    files: int
    skipped: list[str]

    @property
    def errors(self) -> int:
        return sum(finding.level == "error" for finding in self.findings)

    @property
    def warnings(self) -> int:
        return len(self.findings) - self.errors


def locate(report: Report, manifests: Manifests) -> Results:
    return Results(
        findings=_located(report.findings, manifests),
        waived=_located(report.waived, manifests),
        problems=manifests.problems,
        objects=len(manifests.objects),
        files=len(manifests.files),
        skipped=manifests.skipped,
    )


def _located(findings: Iterable[Finding], manifests: Manifests) -> list[Located]:
    located = []
    # Object by object, so that each is parsed for its lines only once.
    position = {id(obj): index for index, obj in enumerate(manifests.objects)}
    for finding in sorted(findings, key=lambda finding: position[id(finding.object)]):
        origin = manifests.origin_of(finding.object)
        located.append(
            Located(
                rule=finding.rule,
                level=finding.level,
                kind=finding.kind,
                namespace=finding.namespace,
                name=finding.name,
                message=finding.message,
                fix=finding.fix,
                file=origin.file,
                line=origin.line_of(finding.path),
                reason=finding.reason,
            )
        )
    return sorted(located, key=lambda finding: (finding.file, finding.line, finding.rule))
