"""Finds a container or a child process that was killed at its limit, or by a full node."""

import re
from collections.abc import Iterator

from ...live.cluster import NODE
from ...live.fixes import amount, steps
from ..check import Check, Findings, Snapshot, fault, note, warning
from ..snapshot import Inconclusive, moment, time_of
from ..workloads import Container, containers, size

CGROUP_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.events")
_SAME_MOMENT_SECONDS = 15


def _container_killed(container: Container, snapshot: Snapshot) -> Findings:
    end = container.last_termination
    if end.get("reason") != "OOMKilled":
        return
    limit = container.spec.get("resources", {}).get("limits", {}).get("memory")
    node = container.pod["spec"]["nodeName"]
    if _node_ran_out(node, end.get("finishedAt"), snapshot):
        own = f"its own limit, {limit}" if limit else "a limit of its own"
        why = f"because its node {node} ran out of memory, not at {own}"
        fix = raise_request(container)
    elif limit:
        why, fix = f"at its memory limit of {limit}", _raise_limit(container, size(limit))
    else:
        why, fix = "for lack of memory. It has no limit of its own", raise_request(container)
    yield fault(
        container.severity,
        f"The kernel killed it (OOMKilled, exit 137, {end.get('finishedAt')}) {why}."
        f" Restarts: {container.status.get('restartCount', 0)}.",
        fix,
        explains=container.outage,
    )


def _node_ran_out(name: str, when: str | None, snapshot: Snapshot) -> bool:
    node = NODE.named(name)
    return any(
        abs((time_of(event) - moment(when)).total_seconds()) <= _SAME_MOMENT_SECONDS
        for event in snapshot.events(node, "SystemOOM")
    )


def _child_killed(container: Container, snapshot: Snapshot) -> Findings:
    done = container.run("cat", *CGROUP_FILES)
    limit = done.stdout.partition("\n")[0]
    counts = {name: int(n) for name, n in re.findall(r"^(\w+) ([0-9]{1,20})$", done.stdout, re.M)}
    if done.exit_status or not re.fullmatch("[0-9]{1,20}", limit) or "oom_kill" not in counts:
        raise Inconclusive
    if not counts["oom_kill"]:
        return
    # `oom` counts the times that this limit was reached; `oom_kill`, victims of any OOM killer.
    limit_text = amount(int(limit))
    if counts.get("oom") == 0:
        why = f"because the node ran out of memory: its limit of {limit_text} was not reached"
        fix = raise_request(container)
    else:
        why, fix = f"at its memory limit of {limit_text}", _raise_limit(container, int(limit))
    yield warning(
        f"The container lives, but the kernel has killed child processes in it {why}."
        f" Kills: {counts['oom_kill']}. Each saw only exit 137. A retry seldom helps.",
        fix,
    )


def _raise_limit(container: Container, limit: float) -> str:
    rendered, fixes = container.workload.rendered, container.snapshot.fixes
    meaning = f"the memory limit of {container.name}"
    if not (setting := container.resources_setting):
        return note(f"Raise {meaning} {fixes.where(rendered, 'patches')}.")
    return fixes.change(rendered, f"{setting}.limits.memory", amount(limit * 1.5), meaning)


def raise_request(container: Container) -> str:
    """Returns the fix for a node that ran out of memory, where a higher limit would not help."""
    workload, fixes = container.workload, container.snapshot.fixes
    setting = f"{fixes.section(workload.rendered)}.{container.resources_setting or 'resources'}"
    where = fixes.where(workload.rendered, f"{setting}.requests.memory")
    return steps(
        note(f"Raise its memory request {where} to what it uses, or free memory on the node:"),
        fixes.kubectl("-n", workload.namespace, "top", "pods", "--containers"),
    )


def _servers_and_shells(snapshot: Snapshot) -> Iterator[tuple[str, Container]]:
    return (each for each in containers(snapshot) if each[1].resources_setting)


CHECKS = (
    Check(
        "oom-killed", containers, _container_killed, "Its last run did not end for lack of memory."
    ),
    Check(
        "oom-killed", _servers_and_shells, _child_killed, "The kernel has killed no process in it."
    ),
)
