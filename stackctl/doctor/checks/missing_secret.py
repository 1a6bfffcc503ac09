"""Finds a Secret or a key that a pod needs and the cluster lacks, even if it seems synced."""

from collections.abc import Iterator

from agent_stack.policies.kube import Manifest, ObjectName, describe, namespace_of, pod_spec_of

from ...live.cluster import SECRET
from ...live.fixes import steps
from ...live.workloads import WORKLOADS, secrets_used_by
from ..check import Check, Findings, Snapshot, Stage, Symptom, fault, note
from ..snapshot import Inconclusive
from ..stores import external_secret_of, resync
from ..workloads import users

SSH_KEYS = "authorized_keys"
_WRITE_ONCE = (
    "It is written once, so its ExternalSecret stays Ready and will not repair it. Stored data"
    " depends on the OLD values, which a pod that still runs has in its environment."
)


def _secrets(snapshot: Snapshot) -> Iterator[tuple[str, ObjectName]]:
    names = (
        ObjectName("Secret", namespace_of(obj), use.name)
        for obj in snapshot.objects(*WORKLOADS)
        for use in secrets_used_by(obj)
    )
    return ((str(name), name) for name in dict.fromkeys(names))


def holds_ssh_keys(secret: ObjectName, snapshot: Snapshot) -> bool:
    """Returns whether a shell mounts the Secret for its authorized keys."""
    return any(
        volume["name"].endswith("ssh-keys")
        and volume.get("secret", {}).get("secretName") == secret.name
        for obj in snapshot.objects("Deployment")
        if namespace_of(obj) == secret.namespace
        for volume in pod_spec_of(obj).get("volumes", [])
    )


def examine(name: ObjectName, snapshot: Snapshot) -> Findings:
    uses = list(users(name, snapshot))
    if not (snapshot.find_rendered(name) or external_secret_of(name, snapshot)):
        # No deploy will create it, so it is needed even before its users are deployed.
        uses += users(name, snapshot, deployed=False)
    if not uses:
        raise Inconclusive
    secret = snapshot.get(SECRET, name.name, name.namespace)
    held = set((secret or {}).get("data") or ())
    implied = (SSH_KEYS,) if holds_ssh_keys(name, snapshot) else ()
    unmet = [(obj, use) for obj, use in uses if not secret or set(use.keys or implied) - held]
    if not unmet:
        return
    keys = sorted({key for _, use in unmet for key in use.keys or implied} - held)
    blocked = list(dict.fromkeys(describe(obj) for obj, use in unmet if not use.optional))
    subject = str(name)
    lack = f"lacks {', '.join(keys)}" if secret else "is missing"
    if blocked:
        cause = f"It {lack}, and is required: no new pod of {' or '.join(blocked)} can start."
    elif implied:
        cause = f"It {lack}. It is optional, but on a new home volume nobody can log in by SSH."
    else:
        cause = f"It {lack}. It is optional, so pods start without the feature that it serves."
    yield fault(
        "failed" if blocked else "warning",
        cause,
        _fix(name, keys, secret, snapshot),
        explains=[Symptom("unusable", subject), *(Symptom("unstarted", it) for it in blocked)],
        follows=[Symptom("absent", subject)],
        stage=Stage.SECRETS,
    )


def _fix(name: ObjectName, keys: list[str], secret: Manifest | None, snapshot: Snapshot) -> str:
    external, kubectl = external_secret_of(name, snapshot), snapshot.fixes.kubectl
    namespace = name.namespace or ""
    if external and external["spec"].get("refreshPolicy") != "CreatedOnce":
        return resync(external, snapshot)
    if secret and secret.get("immutable"):
        return note("It cannot gain a key: make another, and name that as `existing` in the stack.")
    files = [f"--from-file={key}" for key in keys] or ["--from-env-file=values.env"]
    create = kubectl("-n", namespace, "create", "secret", "generic", name.name, *files)
    merge = f"{create} --dry-run=client -o yaml | {kubectl('apply', '--server-side', '-f', '-')}"
    return steps(
        note(_WRITE_ONCE) if external else "",
        snapshot.make_namespace(namespace),
        note("Put each value in a file named after its key, then:"),
        merge if secret else create,
    )


CHECK = Check("missing-secret", _secrets, examine, "It has every key that a pod names.")
