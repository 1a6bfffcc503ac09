"""Finds a container that reads a Secret only as it starts, and is older than its value."""

from collections.abc import Iterator

from agent_stack.policies.kube import ObjectName
from agent_stack.policies.kube.pods.references import Reference

from ...live.cluster import SECRET
from ...live.secret_age import last_change
from ...live.workloads import secrets_read_by
from ..check import Check, Findings, Snapshot, Symptom, warning
from ..snapshot import Inconclusive, moment
from ..workloads import Container, LiveWorkload, workloads
from .missing_secret import SSH_KEYS, holds_ssh_keys
from .secret_not_synced import ID


def examine(workload: LiveWorkload, snapshot: Snapshot) -> Findings:
    if not workload.pod:
        raise Inconclusive
    stale = {}
    for container in workload.containers:
        if started := (container.state("running") or {}).get("startedAt"):
            for use in _read_at_start(container, snapshot):
                secret = snapshot.get(SECRET, use.name, workload.namespace)
                if secret and (changed := last_change(secret, use.keys)) > moment(started):
                    stale[use.name] = f"{use.name} (at {changed:%Y-%m-%d %H:%M} UTC)"
    if stale:
        yield warning(
            "Its pod reads Secrets and SSH keys only at start, and is older than the last change"
            f" to {', '.join(stale.values())}.",
            snapshot.fixes.on(workload.rendered, "rollout restart"),
            explains=[Symptom("stale", workload.label, name) for name in stale],
        )


def _read_at_start(container: Container, snapshot: Snapshot) -> Iterator[Reference]:
    for use in secrets_read_by(container.spec, container.pod):
        if use.use != "folder":
            yield use
        elif holds_ssh_keys(ObjectName("Secret", container.workload.namespace, use.name), snapshot):
            yield use._replace(keys=(SSH_KEYS,))


CHECK = Check(ID, workloads, examine, "Its pod is newer than its Secrets.")
