"""The policy findings that a change brings, fixes or waives."""

from collections.abc import Callable, Iterable, Sequence

from agent_stack.policies import Finding, check
from agent_stack.policies.config import Config
from agent_stack.policies.findings import Status
from agent_stack.policies.kube import Manifest

from .steps import Step, is_provider

Place = Callable[[Finding], tuple[str, int] | None]
"""Returns the file and line of a finding on the new side, if they are known."""


def compare_findings(
    steps: Sequence[Step], config: Config, place: Place | None
) -> tuple[list[Finding], int]:
    """Returns the new, fixed and waived findings, and how many others both sides have.

    The same rules check both sides, so a new rule does not make an old fault look new.
    """
    before = check(_objects(step.old for step in steps), config)
    after = check(_objects(step.new for step in steps), config)
    known = set(map(_key, before.findings))
    remaining = set(map(_key, [*after.findings, *after.waived]))
    new = [it for it in after.findings if _key(it) not in known]
    fixed = [it for it in before.findings if _key(it) not in remaining]
    changed = _with_status("new", new, place) + _with_status("fixed", fixed, None)
    return changed + _with_status("waived", after.waived, place), len(after.findings) - len(new)


def _objects(manifests: Iterable[Manifest | None]) -> list[Manifest]:
    return [it for it in manifests if it is not None and not is_provider(it)]


def _key(finding: Finding) -> tuple[str, ...]:
    """Returns what identifies a finding on both sides. The message includes the object's name."""
    return finding.rule, finding.level, finding.message


def _with_status(status: Status, findings: Iterable[Finding], place: Place | None) -> list[Finding]:
    reported = []
    for it in findings:
        file, line = (place and place(it)) or ("", 0)
        reported.append(it._replace(object={}, file=file, line=line, status=status))
    return sorted(reported, key=lambda it: (it.level != "error", it.message, it.rule))
