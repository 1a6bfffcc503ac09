"""Runs `check` and `diff` on each stack that the work tree or the merge base has."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from agent_stack.policies.config import Config
from agent_stack.policies.kube import ObjectName

from ..changes import Action, Change, Report, accepted_in
from ..changes.acceptance import blockers
from ..changes.compared_text import as_json_data
from ..changes.impact import data_loss, note
from ..changes.redaction import redacted
from ..changes.report import FieldChange
from ..changes.versions import Version, compare, read_current, read_since
from ..errors import BadInput, BrokenOldSide, Failure
from ..findings import Results, locate
from ..project.checking import check_manifests
from ..project.history import Commit, find_commit
from ..project.stack_files import current_folder, stacks_in
from ..terminal import printable, progress
from .reviews import MOST_STACKS, Reviews, StackReview

_ASSUMED = data_loss(
    "The base cannot be rendered, so nothing could be compared and the worst is assumed;"
    " `stackctl preview` compares with the cluster instead."
)


def review_stacks(
    ref: str, config: Config, accepted: Collection[str]
) -> tuple[Reviews, list[Results]]:
    """Returns each stack's review, and its policy findings for code scanning."""
    project = current_folder()
    base = find_commit(ref, project).merge_base()
    tokens = {*accepted, *accepted_in(base.later_messages())}
    stacks, checks = [], []
    for name in _stack_names(project, base):
        progress(f"Reviewing {printable(name)}")
        try:
            stack, results = _review(name, base, config, tokens)
            checks.append(results)
        except (Exception, SystemExit) as error:  # One stack's program must not hide the others.
            cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
            stack = StackReview(name=name, problems=[printable(it) for it in cause.splitlines()])
        stacks.append(stack)
    _drop_used_tokens(stacks)
    return Reviews(base=ref, stacks=stacks), checks


def _stack_names(project: Path, base: Commit) -> list[str]:
    with base.checked_out() as tree:
        before = stacks_in(tree / project.resolve().relative_to(base.repository))
    names = sorted({stack.name for stack in [*before, *stacks_in(project)]} - {""})
    if not 0 < len(names) <= MOST_STACKS:
        raise BadInput(f"{project} has {len(names)} stack files; expected 1 to {MOST_STACKS}")
    return names


def _review(
    name: str, base: Commit, config: Config, accepted: Collection[str]
) -> tuple[StackReview, Results]:
    try:
        old, new = read_since(base, name, None)
        report, is_compared = compare(old, new, config, accepted), True
    except BrokenOldSide as error:
        new = read_current(name)
        report, is_compared = _assume_the_worst(name, new, str(error), accepted), False
    results = locate(check_manifests(new.manifests, config), new.manifests)
    reported = {(it.rule, it.message) for it in report.findings if it.blocks}
    problems = [
        printable(f"{it.file}:{it.line}: {it.rule}: {it.message} Fix: {it.fix}")
        for it in results.findings
        if it.level == "error" and (it.rule, it.message) not in reported
    ]
    review = StackReview(name=name, report=report, is_compared=is_compared, problems=problems)
    return review, results


def _drop_used_tokens(stacks: Sequence[StackReview]) -> None:
    """Stops a token that one stack uses from being reported as unused by the others."""
    used = {it.token for stack in stacks if stack.report for it in stack.report.blockers}
    for stack in stacks:
        if stack.report:
            unused = [token for token in stack.report.unused_tokens if token not in used]
            stack.report = replace(stack.report, unused_tokens=unused)


def _assume_the_worst(name: str, new: Version, cause: str, accepted: Collection[str]) -> Report:
    """Reports a loss of data for a base that cannot be rendered, so that a repair can be merged.

    The token covers the whole new side, so any edit changes it.
    """
    objects = json.dumps([as_json_data(redacted(it.manifest)) for it in new.declared])
    digest = FieldChange("digest", None, hashlib.sha256(objects.encode()).hexdigest()[:10])
    effects = [_ASSUMED, note(f"At the base: {' '.join(cause.split())}")]
    subject = ObjectName("Stack", None, name)
    change = Change(subject, Action.UPDATE, effects, [digest], protected=False)
    (blocker,) = blockers([change], [], accepted)
    return Report([change], [], [blocker], sorted(set(accepted) - {blocker.token}))
