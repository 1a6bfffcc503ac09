"""Finds an object or a change in the stack that has not reached the cluster."""

from agent_stack.policies.kube import Manifest, ObjectName, describe, namespace_of

from ...live.workloads import target_of
from ..check import Check, Finding, Findings, Snapshot, Stage, Symptom, fault, note, warning
from ..differences import differences, missing_pods, summary
from ..workloads import LiveWorkload, users

ID = "not-deployed"
_SERVING = ("Deployment", "StatefulSet", "Service", "Ingress", "IngressRoute", "HTTPRoute")
EMPTY_AGAIN = "If this held data, deploying makes it anew and empty: restore a backup afterwards."
_PERHAPS_KILLED = "After a killed `up`, first run `stackctl backend reclaim`: see docs/recovery.md."


def examine(rendered: Manifest, snapshot: Snapshot) -> Findings:
    if not snapshot.live(rendered):
        yield _absent(rendered, snapshot)
    elif waiting := [each for each in differences(rendered, snapshot) if not each.editors]:
        is_unowned = any(each.difference.new is None for each in waiting)
        source = "stack file" if snapshot.fixes.section(rendered) else "program"
        yield warning(
            f"The {source} is ahead of the cluster: {summary(waiting, snapshot)}."
            + (" A field that was removed by hand looks the same." if is_unowned else ""),
            snapshot.fixes.deploy("--refresh"),
            explains=missing_pods(rendered, waiting),
            stage=Stage.DEPLOY,
        )


def _absent(obj: Manifest, snapshot: Snapshot) -> Finding:
    name = ObjectName.of(obj)
    symptoms = [Symptom("absent", str(name)), Symptom("unusable", str(name))]
    blocked = (user for user, use in users(name, snapshot) if not use.optional)
    symptoms += [Symptom("unstarted", describe(user)) for user in blocked]
    if name.kind == "ExternalSecret":
        symptoms.append(Symptom("absent", str(name._replace(kind="Secret", name=target_of(obj)))))
    if name.kind in ("StatefulSet", "Service"):
        symptoms += LiveWorkload(obj, snapshot).database_outage
    namespace = ObjectName("Namespace", None, namespace_of(obj))
    holds_data = snapshot.rendering.resource_of(obj).protect
    return fault(
        "failed" if name.kind in _SERVING else "warning",
        "It is in the stack and not in the cluster: not deployed yet, or deleted.",
        note(EMPTY_AGAIN) if holds_data else "",
        note(_PERHAPS_KILLED) if snapshot.state is None else "",
        snapshot.fixes.deploy("--refresh"),
        explains=symptoms,
        follows=[Symptom("absent", str(name)), Symptom("absent", str(namespace))],
        stage=Stage.DEPLOY,
    )


CHECK = Check(ID, Snapshot.rendered, examine, "It is deployed.")
