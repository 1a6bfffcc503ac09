"""Checks that passwords and signing secrets survive the adoption. No value is ever quoted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from agent_stack.policies.kube import ObjectName, kinds
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.pods.references import pod_references

from ..changes.edits import Edit
from ..changes.effects.containers import is_paperclip, kept_containers
from ..changes.effects.secret_keys import secret_origin
from ..changes.impact import listing
from .claims import data_claims_of
from .comparison import is_written_once
from .refusal import Refusal
from .survey import Survey, target_of, workload_of

# Paperclip signs logins with the first of these variables that is set.
_SIGNING = ("BETTER_AUTH_SECRET", "PAPERCLIP_AGENT_JWT_SECRET")


def overwritable_secrets(survey: Survey) -> list[ObjectName]:
    """Returns the live Secrets that a write-once ExternalSecret could still overwrite."""
    objects = (it.inputs for it in survey.declared.values())
    targets = (target_of(obj) for obj in objects if is_written_once(obj))
    return [it for it in targets if it in survey.live and not survey.live[it].get("immutable")]


def missing_passwords(survey: Survey) -> Iterator[Refusal]:
    """Refuses if an existing database's passwords are gone, since new ones would not open it."""
    for subject, resource in survey.declared.items():
        workload = workload_of(resource.inputs)
        claim = next((it for it in data_claims_of(resource.inputs) if it in survey.live), None)
        if not (workload and claim and subject.kind == "StatefulSet"):
            continue
        needed = defaultdict[str, set[str]](set)
        for it in pod_references(workload):
            if it.kind == kinds.SECRET and not it.optional:
                needed[it.name].update(it.keys)
        for name, keys in needed.items():
            secret = ObjectName(kinds.SECRET, claim.namespace, name)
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
        secret,
        [f"There is no {listing(keys)} in it, and the data on {claim.name} needs the old value."],
        commands=(f"{create} --dry-run=client -o yaml | {add}",),
        advice="First put each value in a file named after its key, with no final line break.",
    )


def changed_signing_secret(survey: Survey, edits: Mapping[ObjectName, Edit]) -> Iterator[Refusal]:
    """Refuses if Paperclip would sign logins with another secret than it does now."""
    for subject in survey.present:
        for was, now in kept_containers(edits[subject]):
            if not is_paperclip(was):
                continue
            old, new = _signing_key(survey, was), _signing_key(survey, now)
            if _origin(was, old) == _origin(now, new):
                continue
            cause = "Its signing secret would change, which ends every login and agent token."
            setting = f"{survey.section_of(subject)}.authSecret"
            if old:
                settings = {setting: source_of(survey, subject, *old)}
                yield Refusal("signing-secret", subject, [cause], settings=settings)
            else:
                advice = f"Put the live value in a Secret, and set {setting}: {{existing: NAME}}."
                yield Refusal("signing-secret", subject, [cause], advice=advice)


def source_of(survey: Survey, reader: ObjectName, name: str, key: str) -> dict[str, Any]:
    """Returns the value of a secret setting that refers to this key of a live Secret."""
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
    """Returns the Secret and the key from which Paperclip reads its signing secret."""
    for name in _SIGNING:
        variable = process.environment()[name]
        if variable.is_set:
            return variable.secret
        # An ExternalSecret need not name its keys, but its Secret shows them.
        for source in reversed(list(process.container["envFrom"])):
            secret = source["secretRef"]["name"].text()
            live = ObjectName(kinds.SECRET, process.workload.stated_namespace, secret)
            if name in survey.live.get(live, {}).get("data", {}):
                return secret, name
    return None


def _origin(process: Process, key: tuple[str, str] | None) -> str | None:
    """Returns something that is equal for two processes that sign with the same secret."""
    if key:
        return secret_origin(process, *key)
    return next(filter(None, (process.environment()[name].value for name in _SIGNING)), None)
