"""Checks a stack against the project's other stacks that share its cluster or its bucket.

Each stack has a state of its own, so Pulumi would let one overwrite the other's objects.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pulumi

from ..core.outputs import derive
from ..core.problems import InvalidSetting, KeyPath, raise_if_any
from ..ip_pool import IpPoolSettings
from .documents import as_pulumi_reads
from .files import stack_files, written_settings
from .inheritance import only_shared, with_inherited
from .repositories import password_mismatch
from .reservations import reservations_of
from .settings import Cluster, StackSettings
from .shared_files import shared_files

_PASSWORD = ("backup", "password")


def check_neighbours(settings: StackSettings, project_folder: Path) -> None:
    """Raises `SettingsError` if the current stack clashes with another in the project's folder.

    If the settings hold Outputs, the check runs once they are all known.
    """
    derive(_check_neighbours, settings.with_checked_outputs(), project_folder)


def _check_neighbours(settings: StackSettings, project_folder: Path) -> None:
    files = stack_files(project_folder)
    if not (own := files.pop(pulumi.get_stack(), None)):
        return  # Settings from elsewhere are usually a draft of one of these.
    shared = only_shared([own, *files.values()], project_folder, pulumi.get_project())
    others = {
        f"{own.name} and {file.name}": other
        for file in files.values()
        if file not in shared and (other := _read(file, project_folder))
    }
    raise_if_any(
        InvalidSetting(path, f"{both} {cause}")
        for both, other in others.items()
        for path, cause in clashes(settings, other)
    )
    for both, other in others.items():
        if mismatch := password_mismatch(settings, other, _share_a_cluster(settings, other)):
            pulumi.log.warn(str(InvalidSetting(_PASSWORD, f"{both} {mismatch.cause}")))


def clashes(ours: StackSettings, theirs: StackSettings) -> Iterator[InvalidSetting]:
    """Yields at most one clash for each of our settings.

    Each cause completes a sentence that starts with the names of the two stack files.
    """
    same_cluster = _share_a_cluster(ours, theirs)
    if (mismatch := password_mismatch(ours, theirs, same_cluster)) and mismatch.is_certain:
        yield InvalidSetting(_PASSWORD, mismatch.cause)
    if not same_cluster:
        return
    taken = {each.what: each.path for each in reservations_of(theirs)}
    reported: set[KeyPath] = set()
    for what, path, fix in reservations_of(ours):
        if what in taken and path not in reported:
            reported.add(path)
            there = "" if taken[what] == path else f" (at {'.'.join(map(str, taken[what]))})"
            yield InvalidSetting(path, f"both {what}{there}; {fix}")
    if ours.ip_pool and theirs.ip_pool and _pools_overlap(ours.ip_pool, theirs.ip_pool):
        cause = "manage pools that overlap, so Cilium would disable one; keep their blocks apart"
        yield InvalidSetting(("ipPool", "blocks"), cause)


def _share_a_cluster(ours: StackSettings, theirs: StackSettings) -> bool:
    return bool(_names(ours.cluster) & _names(theirs.cluster))


def _names(cluster: Cluster) -> set[str]:
    return {cluster.context, cluster.id or cluster.context}


def _pools_overlap(first: IpPoolSettings, second: IpPoolSettings) -> bool:
    if not (first.manage and second.manage) or first.name == second.name:
        return False
    return any(one.overlaps(other) for one, other in product(first.blocks, second.blocks))


def _read(file: Path, project_folder: Path) -> StackSettings | None:
    """Returns another stack's settings, or None with a warning, so that its errors do not stop
    ours."""
    try:
        shared = shared_files(file, project_folder, pulumi.get_project())
        raw = with_inherited(as_pulumi_reads(written_settings(file, project_folder)), shared)
        return StackSettings.model_validate(raw, by_name=False) if raw else None
    except Exception:  # Whatever the cause, `stackctl check` explains it, and quotes no secret.
        pulumi.log.warn(
            f"{file.name} is not valid, so clashes with it were not looked for; "
            f"`stackctl check --config {file.name}` says why"
        )
        return None
