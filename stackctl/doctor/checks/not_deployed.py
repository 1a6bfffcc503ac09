"""Something in the stack file that has not reached the cluster."""

from collections.abc import Iterator

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import describe

from ...live.fixes import note, steps
from ...live.workloads import target_of
from ..differences import differences, missing_pods, summary
from ..findings import Check, Finding, Stage, Symptom, named
from ..snapshot import Snapshot
from ..workloads import LiveWorkload, users

ID = "not-deployed"
_SERVING = ("Deployment", "StatefulSet", "Service", "Ingress", "IngressRoute", "HTTPRoute")
EMPTY_AGAIN = "If this held data, deploying makes it anew and empty: restore a backup afterwards."
_PERHAPS_KILLED = "After a killed `up`, first run `stackctl backend reclaim`: see docs/recovery.md."


def examine(rendered: Manifest, snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.live(rendered):
        yield _absent(rendered, snapshot)
    elif waiting := [each for each in differences(rendered, snapshot) if not each.editors]:
        is_unowned = any(each.difference.new is None for each in waiting)
        yield Finding(
            ID,
            describe(rendered),
            "warning",
            f"The stack file is ahead of the cluster: {summary(waiting, snapshot)}."
            + (" A field that was removed by hand looks the same." if is_unowned else ""),
            snapshot.fixes.deploy("--refresh"),
            explains=missing_pods(rendered, waiting),
            stage=Stage.DEPLOY,
        )


def _absent(obj: Manifest, snapshot: Snapshot) -> Finding:
    kind, name, namespace = obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace")
    effects = [Symptom("absent", describe(obj)), Symptom("unusable", describe(obj))]
    needs = users(kind, name, namespace, snapshot) if namespace else []
    effects += [Symptom("unstarted", describe(user)) for user, use in needs if not use.optional]
    if kind == "ExternalSecret":
        effects.append(Symptom("absent", named("Secret", target_of(obj), namespace)))
    if kind in ("StatefulSet", "Service") and (database := LiveWorkload(obj, snapshot)).is_database:
        effects.append(database.without_database)
    holds_data = snapshot.rendering.resource_of(obj).protect
    return Finding(
        ID,
        describe(obj),
        "failed" if kind in _SERVING else "warning",
        "It is in the stack and not in the cluster: not deployed yet, or deleted.",
        steps(
            note(EMPTY_AGAIN) if holds_data else "",
            note(_PERHAPS_KILLED) if snapshot.state is None else "",
            snapshot.fixes.deploy("--refresh"),
        ),
        explains=effects,
        follows=[
            Symptom("absent", describe(obj)),
            Symptom("absent", named("Namespace", namespace or "")),
        ],
        stage=Stage.DEPLOY,
    )


CHECK = Check(ID, Snapshot.rendered, examine, "It is deployed.")
