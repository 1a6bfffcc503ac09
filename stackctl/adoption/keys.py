"""Passwords and signing secrets that must come through unchanged. No value is ever quoted."""

from collections.abc import Iterator, Mapping
from typing import Any

from agent_stack.policies.kube import kinds
from agent_stack.policies.kube.objects import ObjectName
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.pods.references import pod_references

from ..changes.edits import Edit
from ..changes.effects.containers import is_paperclip, paired_containers
from ..changes.effects.secret_keys import secret_origin
from ..changes.impact import listing
from .claims import claims_of
from .comparison import is_written_once
from .refusal import Refusal
from .survey import Survey, target_of, workload_of

# Paperclip signs logins with the first that is set.
_SIGNING = ("BETTER_AUTH_SECRET", "PAPERCLIP_AGENT_JWT_SECRET")


def unsealed(survey: Survey) -> list[ObjectName]:
    """Live Secrets that a write-once ExternalSecret of the stack could still overwrite."""
    objects = (it.inputs for it in survey.declared.values())
    targets = (target_of(obj) for obj in objects if is_written_once(obj))
    return [it for it in targets if it in survey.live and not survey.live[it].get("immutable")]


def missing_passwords(survey: Survey) -> Iterator[Refusal]:
    """A data directory keeps the passwords that it was made with, so new ones are of no use."""
    for subject, resource in survey.declared.items():
        workload = workload_of(resource.inputs)
        claim = next((it for it in claims_of(resource.inputs) if it in survey.live), None)
        if not (workload and claim and subject.kind == "StatefulSet"):
            continue
        needed: dict[ObjectName, set[str]] = {}
        for it in pod_references(workload):
            if it.kind == kinds.SECRET and not it.optional:
                needed.setdefault(ObjectName(it.kind, claim.namespace, it.name), set()).update(
                    it.keys
                )
        for secret, keys in needed.items():
            held = survey.live.get(secret, {}).get("data") or {}
            if missing := sorted(key for key in keys if not held.get(key)):
                yield _put_back(survey, secret, missing, claim)


def _put_back(survey: Survey, secret: ObjectName, keys: list[str], claim: ObjectName) -> Refusal:
    files = (f"--from-file={key}" for key in keys)
    scope = ("-n", str(secret.namespace))
    create = survey.kubectl(*scope, "create", "secret", "generic", secret.name, *files)
    add = survey.kubectl(*scope, "apply", "--server-side", "--field-manager=passwords", "-f-")
    return Refusal(
        "database-password",
        str(secret),
        [f"There is no {listing(keys)} in it, and the data on {claim.name} knows only the old."],
        commands=(f"{create} --dry-run=client -o yaml | {add}",),
        advice="First put each value in a file named after its key, with no final line break.",
    )


def changed_signing_secret(survey: Survey, edits: Mapping[ObjectName, Edit]) -> Iterator[Refusal]:
    for subject in survey.present:
        for was, now in paired_containers(edits[subject]):
            if not (now and is_paperclip(was)):
                continue
            old, new = _signing_key(survey, was), _signing_key(survey, now)
            if _origin(was, old) == _origin(now, new):
                continue
            cause = "Its signing secret would change, which ends every login and agent token."
            setting = f"{survey.section_of(subject)}.authSecret"
            if old:
                settings = {setting: source_of(survey, subject, *old)}
                yield Refusal("signing-secret", str(subject), [cause], settings=settings)
            else:
                advice = f"Put the live value in a Secret, and set {setting}: {{existing: NAME}}."
                yield Refusal("signing-secret", str(subject), [cause], advice=advice)


def source_of(survey: Survey, reader: ObjectName, name: str, key: str) -> dict[str, Any]:
    """The reference, in the settings' terms, to a live Secret's key."""
    secret = ObjectName(kinds.SECRET, reader.namespace, name)
    for subject in survey.present:
        maker = survey.live[subject]
        if subject.kind == "ExternalSecret" and target_of(maker) == secret:
            for entry in maker["spec"].get("data", ()):
                is_plain = not entry["remoteRef"].keys() & {"property", "version"}
                if entry["secretKey"] == key and is_plain:
                    return {"store": entry["remoteRef"]["key"]}
    return {"existing": name, "key": key}


def _signing_key(survey: Survey, process: Process) -> tuple[str, str] | None:
    for name in _SIGNING:
        variable = process.environment()[name]
        if variable.is_set:
            return variable.secret
        # An ExternalSecret need not name its keys, but its Secret shows them.
        for source in reversed(list(process.container["envFrom"])):
            secret = source["secretRef"]["name"].text()
            found = survey.live.get(
                ObjectName(kinds.SECRET, process.workload.stated_namespace, secret)
            )
            if found and name in found.get("data", {}):
                return secret, name
    return None


def _origin(process: Process, key: tuple[str, str] | None) -> str | None:
    if key:
        return secret_origin(process, *key)
    return next(filter(None, (process.environment()[name].value for name in _SIGNING)), None)
