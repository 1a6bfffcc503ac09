"""The policy findings that a change brings, fixes or waives."""

from collections.abc import Callable, Iterable, Sequence

from agent_stack.policies import Finding, check
from agent_stack.policies.config import Config
from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import ObjectName

from .report import ChangedFinding, Status
from .steps import Step, is_provider

Place = Callable[[Finding], tuple[str, int] | None]
"""The file and line of a finding on the new side."""


def compare_findings(
    steps: Sequence[Step], config: Config, place: Place | None
) -> tuple[list[ChangedFinding], int]:
    """Both sides are judged by today's rules. Also counts the findings that they share."""
    before = check(_objects(step.old for step in steps), config)
    after = check(_objects(step.new for step in steps), config)
    known = set(map(_key, before.findings))
    remaining = set(map(_key, [*after.findings, *after.waived]))
    new = [it for it in after.findings if _key(it) not in known]
    fixed = [it for it in before.findings if _key(it) not in remaining]
    changed = [
        *_described("new", new, place),
        *_described("fixed", fixed, None),
        *_described("waived", after.waived, place),
    ]
    return changed, len(after.findings) - len(new)


def _objects(manifests: Iterable[Manifest | None]) -> list[Manifest]:
    return [it for it in manifests if it is not None and not is_provider(it)]


def _key(finding: Finding) -> tuple[str, ...]:
    """The message starts with the object's name."""
    return finding.rule, finding.level, finding.message


def _described(
    status: Status, findings: Iterable[Finding], place: Place | None
) -> list[ChangedFinding]:
    described = []
    for it in findings:
        subject = ObjectName(it.kind, it.namespace, it.name)
        file, line = (place and place(it)) or (None, None)
        described.append(
            ChangedFinding(
                status, it.rule, it.level, subject, it.message, it.fix, it.reason, file, line
            )
        )
    return sorted(described, key=lambda it: (it.level != "error", it.message, it.rule))
