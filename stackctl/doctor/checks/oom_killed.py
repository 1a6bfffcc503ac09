"""Kills for lack of memory: at the container's limit, by its node, or of a child process."""

import re
from collections.abc import Iterator

from ...live.fixes import amount, note, steps
from ..findings import Check, Finding
from ..snapshot import NODE, Inconclusive, Snapshot, moment, time_of
from ..workloads import Container, containers, size

ID = "oom-killed"
CGROUP_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.events")
_SAME_MOMENT_SECONDS = 15


def _container_killed(container: Container, snapshot: Snapshot) -> Iterator[Finding]:
    end = container.last_end
    if end.get("reason") != "OOMKilled":
        return
    limit = container.spec.get("resources", {}).get("limits", {}).get("memory")
    node = container.pod["spec"]["nodeName"]
    if _node_ran_out(node, end.get("finishedAt"), snapshot):
        own = f"its own limit, {limit}" if limit else "a limit of its own"
        why, fix = f"because its node {node} ran out of memory, not at {own}", reserve(container)
    elif limit:
        why, fix = f"at its memory limit of {limit}", _raise_limit(container, size(limit))
    else:
        why, fix = "for lack of memory. It has no limit of its own", reserve(container)
    yield Finding(
        ID,
        container.label,
        container.severity,
        f"The kernel killed it (OOMKilled, exit 137, {end.get('finishedAt')}) {why}."
        f" Restarts: {container.status.get('restartCount', 0)}.",
        fix,
        explains=container.outage,
    )


def _node_ran_out(name: str, when: str | None, snapshot: Snapshot) -> bool:
    node = {"kind": NODE.name, "metadata": {"name": name, "uid": name}}
    return any(
        abs((time_of(event) - moment(when)).total_seconds()) <= _SAME_MOMENT_SECONDS
        for event in snapshot.events(node, "SystemOOM")
    )


def _child_killed(container: Container, snapshot: Snapshot) -> Iterator[Finding]:
    done = container.run("cat", *CGROUP_FILES)
    limit = done.stdout.partition("\n")[0]
    counts = {name: int(n) for name, n in re.findall(r"^(\w+) ([0-9]{1,20})$", done.stdout, re.M)}
    if done.exit_status or not re.fullmatch("[0-9]{1,20}", limit) or "oom_kill" not in counts:
        raise Inconclusive
    if not counts["oom_kill"]:
        return
    # `oom` counts the times that this limit was reached; `oom_kill`, victims of any OOM killer.
    if counts.get("oom") == 0:
        why = (
            f"because the node ran out of memory: its limit of {amount(int(limit))} was not reached"
        )
        fix = reserve(container)
    else:
        why, fix = (
            f"at its memory limit of {amount(int(limit))}",
            _raise_limit(container, int(limit)),
        )
    yield Finding(
        ID,
        container.label,
        "warning",
        f"The container lives, but the kernel has killed child processes in it {why}."
        f" Kills: {counts['oom_kill']}. Each saw only exit 137. A retry seldom helps.",
        fix,
    )


def _raise_limit(container: Container, limit: float) -> str:
    if not container.section:
        return note(f"Raise the memory limit of {container.name} under patches in the stack file.")
    setting = f"{container.section}.resources.limits.memory"
    return container.workload.snapshot.fixes.change(setting, amount(limit * 1.5))


def reserve(container: Container) -> str:
    """A higher limit does nothing against a full node. A higher request does."""
    workload = container.workload
    setting = f"{container.section or workload.section}.resources.requests.memory"
    return steps(
        note(f"Raise {setting} to what it really uses, or free memory on the node:"),
        workload.snapshot.fixes.kubectl("-n", workload.namespace, "top", "pods", "--containers"),
    )


def _with_children(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    return (each for each in containers(snapshot) if each[1].section)


CHECKS = (
    Check(ID, containers, _container_killed, "Its last run did not end for lack of memory."),
    Check(ID, _with_children, _child_killed, "The kernel has killed no process in it."),
)
