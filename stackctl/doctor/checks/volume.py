"""Finds a claim that is not bound, does not grow, or is filling up."""

import re
from collections.abc import Iterator

from agent_stack.policies import kube
from agent_stack.policies.kube import Manifest, ObjectName

from ...live.cluster import STORAGE_CLASS
from ...live.fixes import amount, steps
from ..check import Check, Findings, Snapshot, Symptom, failed, fault, note, warning
from ..snapshot import Inconclusive
from ..workloads import Container, containers, size, users

FILLING, FULL = 0.85, 0.95
_SETTINGS = {"-workspace": "workspace", "-shell-home": "shell.home"}


def _binding(rendered: Manifest, snapshot: Snapshot) -> Findings:
    claim = snapshot.deployed(rendered)
    status, show = claim["status"], snapshot.fixes.on(claim, "describe")
    said = snapshot.last_warning(claim) or "No event gives a reason"
    if kube.is_terminating(claim):
        cause = "It has been deleted, and goes with its data as soon as its pod stops."
        keep = ("patch", "pv", claim["spec"].get("volumeName", ""), "-p")
        retain = '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
        fix = steps(note("Keep the data first:"), snapshot.fixes.kubectl(*keep, retain))
        yield failed(cause, fix, explains=_blocked_users(claim, snapshot))
    elif status.get("phase") != "Bound":
        if _awaits_its_pod(claim, snapshot):
            raise Inconclusive
        yield failed(
            f"It is {status.get('phase')}, not Bound. {said}.",
            note("See whether the storage driver runs and has room:"),
            show,
            explains=_blocked_users(claim, snapshot),
            follows=[Symptom("unusable", kube.describe(claim))],
        )
    else:
        asked = claim["spec"]["resources"]["requests"]["storage"]
        has = status["capacity"]["storage"]
        if size(asked) > size(has):
            why = note("Longhorn refuses silently when its disks are committed.")
            yield warning(f"It asks for {asked} and still has {has}. {said}.", why, show)


def _awaits_its_pod(claim: Manifest, snapshot: Snapshot) -> bool:
    """Returns whether the claim's class binds late, and its pod has no node yet."""
    if "volume.kubernetes.io/selected-node" in kube.annotations_of(claim):
        return False
    if snapshot.events(claim, "WaitForFirstConsumer", "WaitForPodScheduled"):
        return True
    # Events expire, and the claim of `backup.volume` has no pod until the first backup.
    storage_class = snapshot.get(STORAGE_CLASS, claim["spec"].get("storageClassName", "")) or {}
    return storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"


def _usage(rendered: Manifest, snapshot: Snapshot) -> Findings:
    claim = snapshot.deployed(rendered)
    container, path = _mount(claim, snapshot)
    done = container.run("stat", "-f", "-c", "%b %f %a %c %d", path)
    if done.exit_status or not re.fullmatch(r"[0-9]{1,20}( [0-9]{1,20}){4}", done.stdout.strip()):
        raise Inconclusive
    blocks, free, available, inodes, free_inodes = map(int, done.stdout.split())
    share, what = max(
        (_share(blocks - free, available), "space"),
        (_share(inodes - free_inodes, free_inodes), "inodes"),
    )
    if share >= FILLING:
        name, capacity = kube.name_of(claim), claim["status"]["capacity"]["storage"]
        part = next((it for suffix, it in _SETTINGS.items() if name.endswith(suffix)), "volume")
        doubled = amount(size(capacity) * 2)
        yield fault(
            "failed" if share >= FULL else "warning",
            f"It is filling up: {share:.0%} of its {what} in use, at a size of {capacity}.",
            snapshot.fixes.change(rendered, f"{part}.size", doubled, f"the size of {name}"),
            explains=[Symptom("full", container.label), container.unready] if share >= FULL else [],
        )


def _share(used: int, left: int) -> float:
    return used / (used + left) if used > 0 else 0


def _mount(claim: Manifest, snapshot: Snapshot) -> tuple[Container, str]:
    """Returns a running container that mounts the claim, and the path of the mount."""
    name, namespace = kube.name_of(claim), kube.namespace_of(claim)
    for _, container in containers(snapshot):
        workload = container.workload
        if workload.namespace == namespace and workload.pod and container.is_running:
            claims = kube.claims_of(container.pod)
            for mount in container.spec.get("volumeMounts", []):
                if claims.get(mount["name"]) == name:
                    return container, mount["mountPath"]
    raise Inconclusive


def _blocked_users(claim: Manifest, snapshot: Snapshot) -> list[Symptom]:
    return [
        Symptom("unstarted", kube.describe(it)) for it, _ in users(ObjectName.of(claim), snapshot)
    ]


def _claims(snapshot: Snapshot) -> Iterator[tuple[str, Manifest]]:
    return snapshot.rendered("PersistentVolumeClaim")


CHECKS = (
    Check("volume", _claims, _binding, "It is Bound."),
    Check("volume", _claims, _usage, f"It is less than {FILLING:.0%} full."),
)
