"""Runs the checks on a snapshot of the cluster, and keeps the root causes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agent_stack.policies.kube import namespace_of

from ..live.cluster import NODE, POD, SECRET, STORAGE_CLASS, Cluster, Forbidden, Kind, Refused
from ..live.fixes import note
from ..live.resolution import NOT_KNOWN
from ..live.workloads import SERVERS
from ..project.rendering import Rendering
from ..project.state import State
from .checks import BEFORE_A_DEPLOY, CHECKS, not_deployed
from .findings import Check, Finding, Stage, Symptom, fold
from .snapshot import ENDPOINT_SLICE, EVENT, Inconclusive, Snapshot

_LISTS_AT_ONCE, _CHECKS_AT_ONCE = 8, 16


def diagnose(rendering: Rendering, cluster: Cluster, state: State | None = None) -> list[Finding]:
    """Returns the root causes in the order to fix them. A killed `up` shows only in `state`."""
    snapshot = Snapshot(rendering, cluster, state)
    _read_lists(snapshot)
    if _is_deployed(snapshot):
        findings = _run(CHECKS, snapshot)
    else:
        findings = [*_run(BEFORE_A_DEPLOY, snapshot), _nothing_deployed(snapshot)]
    advice = note("Nothing is known to be wrong. docs/doctor.md says what cannot be read, and why.")
    unread = [_not_checked(not_deployed.ID, *it, advice) for it in snapshot.resolution.unresolved]
    return fold([*findings, *unread])


def _read_lists(snapshot: Snapshot) -> None:
    """Reads the lists that most checks need, side by side. A check reports any refusal later."""

    def read(kind: Kind, namespace: str = "") -> None:
        with suppress(Refused):
            snapshot.all(kind, namespace)

    read(NODE)  # This one goes alone, so an unreachable cluster costs one timeout and one login.
    places = [(STORAGE_CLASS, ""), *((Kind.of(it), namespace_of(it)) for it in snapshot.objects())]
    for obj in snapshot.objects(*SERVERS):
        places += [(kind, namespace_of(obj)) for kind in (POD, SECRET, EVENT, ENDPOINT_SLICE)]
    with ThreadPoolExecutor(_LISTS_AT_ONCE) as pool:
        list(pool.map(lambda place: read(*place), dict.fromkeys(places)))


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


def _run(checks: Iterable[Check[Any]], snapshot: Snapshot) -> list[Finding]:
    """Runs each check on each of its subjects, in threads, since some wait for a log or an exec."""
    cases = [
        (check, *subject, snapshot) for check in checks for subject in check.subjects(snapshot)
    ]
    with ThreadPoolExecutor(_CHECKS_AT_ONCE) as pool:
        findings = [it for found in pool.map(lambda case: _findings(*case), cases) for it in found]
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
