"""Finds an ExternalSecret that does not sync, because its store is down or lacks a key."""

import contextlib
import re

from agent_stack.policies.kube import Manifest, ObjectName, annotations_of, describe, namespace_of

from ...live.cluster import SECRET, Forbidden, condition, is_ready
from ...live.workloads import target_of
from ..check import Check, Finding, Findings, Snapshot, Stage, Symptom, fault, note
from ..stores import resync, store_of, store_outage

ID = "secret-not-synced"
_OPTIONAL = "agent-stack/optional"


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    external, store = snapshot.deployed(rendered), store_of(rendered)
    if not is_ready(external):
        yield _failure(external, store, snapshot)
    if store and (live := snapshot.live(store)) and not is_ready(live):
        yield store_outage(live, snapshot)


def _failure(external: Manifest, store: Manifest | None, snapshot: Snapshot) -> Finding:
    name, namespace = target_of(external), namespace_of(external)
    is_optional = _OPTIONAL in annotations_of(external)
    # The condition is the same for every failure. Only the event names the key.
    said = snapshot.last_warning(external) or snapshot.quote(
        condition(external).get("message", "no status: is External Secrets running?")
    )
    keys = [each["remoteRef"]["key"] for each in external["spec"].get("data", [])]
    blamed = [key for key in keys if re.search(rf"key: {re.escape(key)}\)", said)] or keys
    cause = f"The {'optional' if is_optional else 'required'} Secret {name} does not sync: {said}."
    with contextlib.suppress(Forbidden):
        if snapshot.get(SECRET, name, namespace):
            cause += " It keeps its last values."
    return fault(
        "warning" if is_optional else "failed",
        cause,
        note(f"Make sure that the store holds {', '.join(blamed)}, then:") if blamed else "",
        resync(external, snapshot),
        explains=[Symptom("absent", str(ObjectName("Secret", namespace, name)))],
        follows=[Symptom("unusable", describe(store))] if store else [],
        stage=Stage.SECRETS,
    )


CHECK = Check(ID, lambda it: it.rendered("ExternalSecret"), examine, "It is synced.")
