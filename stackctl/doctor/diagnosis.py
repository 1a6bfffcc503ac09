"""Gathers the snapshot, runs the checks on it, and folds what they find."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..live.cluster import POD, SECRET, Cluster, Forbidden, Kind, Refused, Unreachable
from ..live.fixes import note
from ..project.rendering import Rendering
from ..project.state import State
from .checks import BEFORE_A_DEPLOY, CHECKS
from .findings import Check, Finding, Stage, Symptom, fold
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
_AT_ONCE = 8


def diagnose(rendering: Rendering, cluster: Cluster, state: State | None = None) -> list[Finding]:
    """The root causes, in the order to fix them. Only with `state` is a killed `up` found."""
    return examine(Snapshot(rendering, state=state), lambda questions: put_all(questions, cluster))


def examine(snapshot: Snapshot, ask: Ask) -> list[Finding]:
    """Fills the snapshot: first the lists, then whatever the checks turn out to need."""
    snapshot.answers.update(ask(_listings(snapshot)))
    if not _is_deployed(snapshot):
        return fold([*_run(BEFORE_A_DEPLOY, snapshot, ask), _nothing_deployed(snapshot)])
    return fold(_run(CHECKS, snapshot, ask))


def put_all(questions: Collection[Question[Any]], cluster: Cluster) -> Answers:
    def put(question: Question[Any]) -> Any:
        try:
            return question.put(cluster)
        except Refused as refusal:
            return refusal
        except Unreachable:
            if isinstance(question, Listing):
                raise
            return Refused("no answer", None)  # The API server waits on a node that is down.

    # One goes first, so an unreachable cluster costs one timeout, and a login happens once.
    first, *rest = questions
    answers = {} if cluster.requests else {first: put(first)}
    waiting = rest if answers else list(questions)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return answers | dict(zip(waiting, pool.map(put, waiting), strict=True))


def _listings(snapshot: Snapshot) -> list[Question[Any]]:
    listings = [Listing(NODE), Listing(STORAGE_CLASS)]
    for _, obj in snapshot.rendered():
        listings.append(Listing(Kind.of(obj), obj["metadata"].get("namespace")))
    for _, obj in snapshot.rendered("Deployment", "StatefulSet"):
        namespace = obj["metadata"]["namespace"]
        listings += [Listing(kind, namespace) for kind in (POD, SECRET, EVENT, ENDPOINT_SLICE)]
    return list(dict.fromkeys(listings))


def _is_deployed(snapshot: Snapshot) -> bool:
    """Shared objects may be there first. What cannot be read may be there too."""
    own = [obj for _, obj in snapshot.rendered() if "namespace" in obj["metadata"]]
    try:
        return any(snapshot.live(obj) for obj in own) or not own
    except Refused:
        return True


def _nothing_deployed(snapshot: Snapshot) -> Finding:
    stack, deploy = snapshot.stack_label, snapshot.fixes.deploy()
    cause = "Nothing is deployed yet, so only the prerequisites were checked."
    follows = [Symptom("absent", stack)]
    return Finding("not-deployed", stack, "warning", cause, deploy, (), follows, Stage.DEPLOY)


def _run(checks: Iterable[Check[Any]], snapshot: Snapshot, ask: Ask) -> list[Finding]:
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
        findings.extend(check.examine(subject, snapshot))
    except Inconclusive:
        return findings
    except Refused as refusal:
        lacks_permission = isinstance(refusal, Forbidden)
        why = "you lack a permission" if lacks_permission else "the cluster refused"
        fix = note(
            "Ask for it: docs/doctor.md lists what is read." if lacks_permission else "Retry."
        )
        cause = f"Not checked, as {why}: {snapshot.quote(str(refusal))}"
        findings.append(Finding(check.id, name, "warning", cause, fix))
    return findings or [Finding(check.id, name, "ok", check.healthy)]
