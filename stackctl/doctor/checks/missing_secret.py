"""A Secret or a key that a pod names and the cluster lacks, whatever its ExternalSecret shows."""

from collections.abc import Iterator

from agent_stack.policies.kube.fields import Manifest
from agent_stack.policies.kube.objects import describe
from agent_stack.policies.kube.pods.references import Reference

from ...live.cluster import SECRET
from ...live.fixes import note, steps
from ..findings import Check, Finding, Stage, Symptom, named
from ..snapshot import Inconclusive, Snapshot
from ..stores import maker_of, resync
from ..workloads import references, users

ID = "missing-secret"
SSH_KEYS = "authorized_keys"
_WRITE_ONCE = (
    "It is written once, so its ExternalSecret stays Ready and will not mend it. Stored data"
    " depends on the OLD values, which a pod that still runs has in its environment."
)


def secrets(snapshot: Snapshot) -> Iterator[tuple[str, tuple[str, str]]]:
    places = dict.fromkeys(
        (reference.name, obj["metadata"]["namespace"])
        for _, obj in snapshot.rendered("Deployment", "StatefulSet", "CronJob")
        for reference in references(obj)
        if reference.kind == "Secret"
    )
    return ((named("Secret", *place), place) for place in places)


def holds_ssh_keys(name: str, namespace: str, snapshot: Snapshot) -> bool:
    return any(
        volume["name"].endswith("ssh-keys") and volume.get("secret", {}).get("secretName") == name
        for _, obj in snapshot.rendered("Deployment")
        if obj["metadata"]["namespace"] == namespace
        for volume in obj["spec"]["template"]["spec"].get("volumes", [])
    )


def _future_uses(name: str, namespace: str, snapshot: Snapshot) -> list[tuple[Manifest, Reference]]:
    """The rendered workloads that name a Secret which no deploy will make."""
    is_rendered = named("Secret", name, namespace) in dict(snapshot.rendered("Secret"))
    if is_rendered or maker_of(name, namespace, snapshot):
        return []
    return [
        (obj, reference)
        for _, obj in snapshot.rendered("Deployment", "StatefulSet", "CronJob")
        if obj["metadata"]["namespace"] == namespace
        for reference in references(obj)
        if (reference.kind, reference.name) == ("Secret", name)
    ]


def examine(place: tuple[str, str], snapshot: Snapshot) -> Iterator[Finding]:
    if not (uses := [*users("Secret", *place, snapshot), *_future_uses(*place, snapshot)]):
        raise Inconclusive
    secret = snapshot.get(SECRET, *place)
    held = set((secret or {}).get("data") or ())
    implied = (SSH_KEYS,) if holds_ssh_keys(*place, snapshot) else ()
    unmet = [(obj, use) for obj, use in uses if not secret or set(use.keys or implied) - held]
    if not unmet:
        return
    keys = sorted({key for _, use in unmet for key in use.keys or implied} - held)
    blocked = list(dict.fromkeys(describe(obj) for obj, use in unmet if not use.optional))
    subject = named("Secret", *place)
    lack = f"lacks {', '.join(keys)}" if secret else "is missing"
    if blocked:
        cause = f"It {lack}, and is required: no new pod of {' or '.join(blocked)} can start."
    elif implied:
        cause = f"It {lack}. It is optional, but on a new home volume nobody can log in by SSH."
    else:
        cause = f"It {lack}. It is optional, so pods start without the feature that it serves."
    yield Finding(
        ID,
        subject,
        "failed" if blocked else "warning",
        cause,
        _fix(*place, keys, secret, snapshot),
        explains=[
            Symptom("unusable", subject),
            *(Symptom("unstarted", name) for name in blocked),
        ],
        follows=[Symptom("absent", subject)],
        stage=Stage.SECRETS,
    )


def _fix(
    name: str, namespace: str, keys: list[str], secret: Manifest | None, snapshot: Snapshot
) -> str:
    maker, kubectl = maker_of(name, namespace, snapshot), snapshot.fixes.kubectl
    if maker and maker["spec"].get("refreshPolicy") != "CreatedOnce":
        return resync(maker, snapshot)
    if secret and secret.get("immutable"):
        return note("It cannot gain a key: make another, and name that as `existing` in the stack.")
    files = [f"--from-file={key}" for key in keys] or ["--from-env-file=values.env"]
    create = kubectl("-n", namespace, "create", "secret", "generic", name, *files)
    merge = f"{create} --dry-run=client -o yaml | {kubectl('apply', '--server-side', '-f', '-')}"
    return steps(
        note(_WRITE_ONCE) if maker else "",
        snapshot.make_namespace(namespace),
        note("Put each value in a file named after its key, then:"),
        merge if secret else create,
    )


CHECK = Check(ID, secrets, examine, "It has every key that a pod names.")
