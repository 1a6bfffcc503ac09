"""Two pods must never need one ReadWriteOnce claim at the same time.

## What happens

A ReadWriteOnce claim attaches to one node, and a ReadWriteOncePod claim to one pod. A Deployment
with no `strategy` does a RollingUpdate, which creates the new pod while the old one still exists.

| Case | When | Result |
|---|---|---|
| Deadlock | `maxUnavailable` comes to 0, as the default 25% of one replica does | The old pod stops only once the new one is ready, and the new one waits for the volume: `Multi-Attach error`. On the same node both pods write to it instead |
| Overlap | `maxUnavailable` comes to 1, or `maxSurge` to 0 | The rollout finishes, but the new pod is created while the old one is still shutting down |
| Too many replicas | More than one replica, an autoscaler that allows more, or a DaemonSet on several nodes | The pods compete for the volume all the time. Recreate does not help |

All three are errors. Zero replicas is judged as one. These pass: Recreate or a StatefulSet at one
replica, `volumeClaimTemplates`, `ephemeral` volumes, ReadWriteMany, and ReadOnlyMany used read-only.

Under server-side apply, which Pulumi uses, the API server can refuse to switch a live Deployment
to Recreate while it holds the defaulted `rollingUpdate` block. First deploy `maxSurge: 0` and
`maxUnavailable: 1` with a waiver, then Recreate without it. Client-side `kubectl apply`, which is
Argo CD's default, makes the switch in one step.

Pulumi does not wait for a Recreate rollout by itself. Add the annotation that
[recreate-without-wait](recreate-without-wait.md) gives, or a failed rollout will pass for a good one.

## Bad example

```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: wiki}
spec:
  accessModes: [ReadWriteOnce]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  template:
    spec:
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: wiki}}
```

## Good example

```yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: wiki}
spec:
  accessModes: [ReadWriteOnce]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: wiki}
spec:
  strategy: {type: Recreate}
  template:
    spec:
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: wiki}}
```

## Known limits

- A claim that is not among the objects, or a deciding value that is not known yet, gives a warning.
  Describe such a claim under `existing` in the policy config to get a verdict.
- The claim's access modes are judged. Kubernetes attaches by those of the bound volume, which may
  allow more.
- Pinning to one node is no exemption: some drivers refuse a second mount, and the others give two
  writers. Waive the rule if the application is safe with two.
- Nor is pod affinity to the workload's own pods, which trades the deadlock for two writers.
- Overlap on ReadWriteOncePod is refused too, although the scheduler should hold the new pod back.
- A DaemonSet counts as one pod only if it names its node. An Argo Rollout is judged by its surge
  limits, not its steps. Jobs are not judged. For two workloads on one claim, see
  `shared-exclusive-claim`.
"""  # noqa: E501

from itertools import chain

from ..kube import Index, Unreadable, Workload, kinds, skip_unknown
from ..kube.pods.claims import SharedClaims, admits_one_pod, shared_claims
from ..kube.pods.placement import follows_itself, targets_one_node
from ..kube.pods.scaling import Handover, autoscalers, handover, most_replicas, possible_autoscalers
from ..rule import Problem, Problems, rule, undecided, warning

_OWN_VOLUMES = "give each pod its own volume, or use a ReadWriteMany claim."
_STOP_FIRST = {
    kinds.DEPLOYMENT: (
        "Set spec.strategy to {type: Recreate}, with no rollingUpdate block. If Pulumi deploys it, "
        "also add a pulumi.com/waitFor annotation: see recreate-without-wait."
    ),
    kinds.DAEMON_SET: "Set spec.updateStrategy.rollingUpdate to {maxSurge: 0, maxUnavailable: 1}.",
    kinds.ROLLOUT: f"Use a Deployment with strategy Recreate, {_OWN_VOLUMES}",
}
_UNDECIDED = "may need one exclusive claim in two pods at once"
_MAKE_KNOWN = "Give the value literally, or run one replica with strategy Recreate."


@rule(
    kinds.DEPLOYMENT,
    kinds.STATEFUL_SET,
    kinds.DAEMON_SET,
    kinds.REPLICA_SET,
    kinds.REPLICATION_CONTROLLER,
    kinds.ROLLOUT,
)
def check(workload: Workload, index: Index) -> Problems:
    claims = shared_claims(workload, index)
    if not any(claims):
        return
    try:
        problem = _contention(workload, index, claims.exclusive)
    except Unreadable as error:
        yield undecided(error, _UNDECIDED, _MAKE_KNOWN)
        return
    if problem:
        yield problem if claims.exclusive else _uncertain_problem(workload, claims)


def _contention(workload: Workload, index: Index, names: list[str]) -> Problem | None:
    """Returns what would go wrong if the workload's claims were exclusive."""
    held = _naming("exclusive claim", names)
    if too_many := _too_many_replicas(workload, index, held):
        return too_many
    if rollout := _rolling_update(workload, held):
        if not _stays_on_one_node(workload, names, index):
            return rollout
        message = f"mounts {held}, and in a rollout two pods on one node will overlap on it."
        return rollout._replace(message=f"{message} Both will write to it.")
    for scaler in autoscalers(workload, index):
        most_replicas(scaler)  # Raises for a limit that `_too_many_replicas` passed over.
    for scaler in possible_autoscalers(workload, index):
        if most_replicas(scaler) > 1:
            message = f"mounts {held}, and {scaler.label}, whose target is unknown, may scale it."
            return warning(message, "Name the autoscaler's target literally.")
    return None


def _too_many_replicas(workload: Workload, index: Index, held: str) -> Problem | None:
    replicas = workload["spec"]["replicas"]
    outcome = (
        f"that all mount {held}: too many replicas. Pods on other nodes never start, and those "
        "on the same node write to the same files. Recreate will not help."
    )
    if workload.qualified_kind == kinds.DAEMON_SET:
        if targets_one_node(workload.pod):
            return None
        fix = f"Pin it to one node by hostname, {_OWN_VOLUMES}"
        return Problem("error", f"runs pods on every node {outcome}", fix, workload.pod["volumes"])
    for scaler in autoscalers(workload, index):
        try:
            most = most_replicas(scaler)
        except Unreadable:
            continue
        if most > 1:
            message = f"is scaled by {scaler.label} to as many as {most} pods {outcome}"
            return Problem("error", message, f"Remove the autoscaler, {_OWN_VOLUMES}", replicas)
    if (count := replicas.integer(1)) > 1:
        fix = f"Run one replica, {_OWN_VOLUMES}"
        return Problem("error", f"runs {count} pods {outcome}", fix, replicas)
    return None


def _rolling_update(workload: Workload, held: str) -> Problem | None:
    how, strategy = handover(workload)
    if how is Handover.STOPS_FIRST:
        return None
    update = "a RollingUpdate" if strategy else "a RollingUpdate (the default, as none is set)"
    if workload.qualified_kind == kinds.ROLLOUT:
        update = "a gradual rollout"
    if how is Handover.WAITS_FOR_NEW:
        outcome = (
            "the next rollout will deadlock. The old pod keeps the volume until the new one is "
            "ready, and the new one cannot start without it (Multi-Attach error). On the same "
            "node, both write to it instead."
        )
    else:
        outcome = (
            "old and new pods will overlap. The new pod is created before the old one is gone, "
            "so it waits for the volume or, on the same node, writes to it at the same time."
        )
    fix = _STOP_FIRST[workload.qualified_kind]
    return Problem("error", f"mounts {held} and uses {update}: {outcome}", fix, strategy)


def _stays_on_one_node(workload: Workload, names: list[str], index: Index) -> bool:
    """Returns whether the new pod starts on the old one's node, where both can write the volume."""
    with skip_unknown:
        claims = (index.named(kinds.CLAIM, name, workload.namespace) for name in names)
        return follows_itself(workload) and not any(map(admits_one_pod, chain(*claims)))
    return False


def _uncertain_problem(workload: Workload, claims: SharedClaims) -> Problem:
    if claims.unreadable:
        return undecided(claims.unreadable[0], _UNDECIDED, _MAKE_KNOWN)
    return warning(
        f"can run two pods at once that mount {_naming('claim', claims.unseen)}, whose access "
        "modes the checked objects do not settle. That fails on ReadWriteOnce.",
        "Check the claim along with it, describe it under `existing` in the policy config, or "
        "run one replica with strategy Recreate.",
        workload.pod["volumes"],
        from_absence=True,
    )


def _naming(noun: str, names: list[str]) -> str:
    return f"the {noun}{'s' if len(names) > 1 else ''} {', '.join(names)}"
