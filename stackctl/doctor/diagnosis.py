"""Reads the cluster into a snapshot, runs the checks on it, and keeps the root causes."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from agent_stack.policies.kube.objects import namespace_of

from ..live.cluster import POD, SECRET, Cluster, Forbidden, Refused, Unreachable
from ..live.fixes import note
from ..live.resolution import NOT_KNOWN, resolve
from ..live.workloads import SERVERS
from ..project.rendering import Rendering
from ..project.state import State
from .checks import BEFORE_A_DEPLOY, CHECKS, not_deployed
from .findings import Check, Finding, Stage, Symptom, fold, in_fixing_order
from .questions import Listing, Question
from .snapshot import (
    ENDPOINT_SLICE,
    EVENT,
    NODE,
    STORAGE_CLASS,
    Inconclusive,
    NeedsAnswer,
    Snapshot,
)

Answers = dict[Question[Any], Any]
Ask = Callable[[Collection[Question[Any]]], Answers]
"""A function that sends questions to a cluster. An answer may be the cluster's refusal."""
_AT_ONCE = 8


def diagnose(rendering: Rendering, cluster: Cluster, state: State | None = None) -> list[Finding]:
    """Returns the root causes in the order to fix them. A killed `up` shows only in `state`."""
    resolution = resolve(rendering, cluster, state)
    snapshot = Snapshot(resolution.rendering, state=state, as_declared=resolution.as_declared)
    findings = examine(snapshot, lambda questions: _send_all(questions, cluster))
    advice = note("Nothing is known to be wrong. docs/doctor.md says what cannot be read, and why.")
    unread = [_not_checked(not_deployed.ID, *each, advice) for each in resolution.unresolved]
    return in_fixing_order([*findings, *unread])


def examine(snapshot: Snapshot, ask: Ask) -> list[Finding]:
    """Fills the snapshot with the lists and with whatever the checks ask for, and runs them."""
    snapshot.answers.update(ask(_listings(snapshot)))
    if not _is_deployed(snapshot):
        return fold([*_run(BEFORE_A_DEPLOY, snapshot, ask), _nothing_deployed(snapshot)])
    return fold(_run(CHECKS, snapshot, ask))


def _send_all(questions: Collection[Question[Any]], cluster: Cluster) -> Answers:
    def send(question: Question[Any]) -> Any:
        try:
            return question.send(cluster)
        except Refused as refusal:
            return refusal
        except Unreachable:
            if isinstance(question, Listing):
                raise
            return Refused("no answer", None)  # The API server waits on a node that is down.

    # The first is sent alone, so an unreachable cluster costs one timeout and one login.
    first, *rest = questions
    answers = {} if cluster.requests else {first: send(first)}
    waiting = rest if answers else list(questions)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return answers | dict(zip(waiting, pool.map(send, waiting), strict=True))


def _listings(snapshot: Snapshot) -> list[Question[Any]]:
    listings = [Listing(NODE), Listing(STORAGE_CLASS)]
    listings += map(Listing.of, snapshot.objects())
    for obj in snapshot.objects(*SERVERS):
        kinds = (POD, SECRET, EVENT, ENDPOINT_SLICE)
        listings += [Listing(kind, namespace_of(obj)) for kind in kinds]
    return list(dict.fromkeys(listings))


def _is_deployed(snapshot: Snapshot) -> bool:
    """Returns whether any namespaced object exists, or might. Another stack may own the rest."""
    own = list(filter(namespace_of, snapshot.objects()))
    try:
        return any(snapshot.live(obj) for obj in own) or not own
    except Refused:
        return True


def _nothing_deployed(snapshot: Snapshot) -> Finding:
    stack, deploy = snapshot.stack_label, snapshot.fixes.deploy()
    cause = "Nothing is deployed yet, so only the prerequisites were checked."
    follows = [Symptom("absent", stack)]
    return Finding(not_deployed.ID, stack, "warning", cause, deploy, (), follows, Stage.DEPLOY)


def _run(checks: Iterable[Check[Any]], snapshot: Snapshot, ask: Ask) -> list[Finding]:
    """Runs each check on each of its subjects, again and again until none needs more answers."""
    cases = [(check, *subject) for check in checks for subject in check.subjects(snapshot)]
    found: dict[int, list[Finding]] = {}
    while len(found) < len(cases):
        open_questions: dict[Question[Any], None] = {}
        for number, (check, name, subject) in enumerate(cases):
            try:
                if number not in found:
                    found[number] = _findings(check, name, subject, snapshot)
            except NeedsAnswer as needed:
                open_questions[needed.question] = None
        if open_questions:
            snapshot.answers.update(ask(open_questions))
    findings = [finding for number in sorted(found) for finding in found[number]]
    troubled = {(it.id, it.object) for it in findings if it.status != "ok"}
    return [it for it in findings if it.status != "ok" or (it.id, it.object) not in troubled]


def _findings(check: Check[Any], name: str, subject: Any, snapshot: Snapshot) -> list[Finding]:
    findings: list[Finding] = []
    try:
        for each in check.examine(subject, snapshot):
            findings.append(replace(each, id=each.id or check.id, object=each.object or name))
    except Inconclusive:
        return findings
    except Refused as refusal:
        lacks_permission = isinstance(refusal, Forbidden)
        why = "you lack a permission" if lacks_permission else "the cluster refused"
        advice = "Ask for it: docs/doctor.md lists what is read." if lacks_permission else "Retry."
        reason = f"{why}: {snapshot.quote(str(refusal))}"
        findings.append(_not_checked(check.id, name, reason, note(advice)))
    known = [each for each in findings if NOT_KNOWN not in each.object]
    if known != findings or NOT_KNOWN in name:
        reason = "it needs an object whose name comes from an Output"
        fix = note("Run this again after a deploy.")
        return [*known, _not_checked(check.id, name, reason, fix)]
    return findings or [Finding(check.id, name, "ok", check.healthy)]


def _not_checked(check: str, name: str, reason: str, fix: str) -> Finding:
    return Finding(check, name, "warning", f"Not checked, as {reason}.", fix)
