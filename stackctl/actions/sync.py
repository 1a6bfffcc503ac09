"""Makes External Secrets read the store now."""

from datetime import UTC, datetime

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..errors import Failure
from ..live.cluster import SECRET, Cluster, Kind, condition, deployed, wait_for
from ..live.secret_age import unchanged_note
from ..live.workloads import target_of

_WHY = "`stackctl doctor` says whether the store is down or lacks a key"


def force_sync(cluster: Cluster, rendered: Manifest, seconds: float) -> bool:
    """Syncs an ExternalSecret and waits for the result. Returns whether a value changed."""
    name, namespace = name_of(rendered), namespace_of(rendered)
    external = deployed(cluster, Kind.of(rendered), name, namespace)
    # One that has never synced has nothing to lose, and may be waiting for its key.
    if external["spec"].get("refreshPolicy") == "CreatedOnce" and _synced_version(external):
        raise Failure(
            f"{name} is written once, because stored data depends on it. With a new value, the"
            " database would refuse its password, or what is encrypted could not be read"
        )

    before = cluster.get(SECRET, target_of(external), namespace)
    request = {"force-sync": datetime.now(UTC).isoformat()}
    asked = cluster.patch(external, {"metadata": {"annotations": request}})
    wait_for(lambda: _has_synced(cluster, asked), f"{name} to sync; {_WHY}", seconds)
    if not (after := cluster.get(SECRET, target_of(external), namespace)):
        raise Failure(f"{name} has synced, but its Secret is missing")

    if not before or before.get("data") != after.get("data"):
        return True
    # External Secrets copies our annotation to the Secret, which would look like a rotation.
    if note := unchanged_note(before, after):
        cluster.patch(after, {"metadata": {"annotations": note}})
    return False


def _has_synced(cluster: Cluster, asked: Manifest) -> bool:
    external = cluster.live(asked) or {}
    was, now = (condition(each).get("status") for each in (asked, external))
    # A failure from before says nothing about this attempt.
    if now == "False" and was != "False":
        raise Failure(f"{name_of(asked)} did not sync, so nothing is restarted: {_WHY}")
    return now == "True" and _synced_version(external) != _synced_version(asked)


def _synced_version(external: Manifest) -> str:
    """Returns the version last synced. Annotations change it, but timed refreshes do not."""
    return str(external.get("status", {}).get("syncedResourceVersion", ""))
