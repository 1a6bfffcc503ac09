"""Finds the settings that make the stack agree with a live object, where a change is unsafe."""

from collections.abc import Iterator
from typing import Any

from agent_stack.components.core.patches import merge
from agent_stack.components.postgres.flavours import FLAVOURS
from agent_stack.policies.kube import ObjectName, kinds
from agent_stack.policies.kube.pods.mounts import CLAIM_TEMPLATE, holding
from agent_stack.policies.kube.pods.process import Process

from ..changes.edits import Edit
from ..changes.effects.containers import has_same_image, is_paperclip, is_postgres, kept_containers
from ..changes.property_paths import with_old_value
from .keys import source_of
from .survey import Survey

Settings = dict[str, Any]
_PATCH = "patches"
_ROLE = {
    "user": ("APP_USER", "POSTGRES_USER", "POSTGRESQL_USERNAME"),
    "name": ("APP_DATABASE", "POSTGRES_DATABASE", "POSTGRESQL_DATABASE", "POSTGRES_DB"),
}
_MASTER_KEY = "PAPERCLIP_SECRETS_MASTER_KEY"


def changed_uid(edit: Edit) -> Iterator[str]:
    """Yields the cause if PostgreSQL would run as another user than owns its files."""
    for was, now in kept_containers(edit):
        if is_postgres(was) and None not in (was.uid, now.uid) and was.uid != now.uid:
            yield f"PostgreSQL's files belong to uid {was.uid}, and it would run as {now.uid}."


def remedies(survey: Survey, subject: ObjectName, edit: Edit) -> Settings:
    """Returns the settings, by dotted path, that keep the live object's values."""
    is_claim = subject.kind == kinds.CLAIM
    found = list(_claim(survey, subject, edit) if is_claim else _immutable_fields(edit))
    section = survey.section_of(subject)
    for was, now in kept_containers(edit):
        if is_postgres(was):
            found += _database(survey, subject, was, now)
        elif is_paperclip(was):
            found += ((f"{section}.{key}", it) for key, it in _paperclip(survey, subject, was, now))
    settings: Settings = {}
    for path, value in found:
        if path == _PATCH:
            path = f"{_PATCH}.{subject.kind}/{subject.name}"
            value = merge(settings[path], value) if path in settings else value
        settings[path] = value
    return settings


def _claim(survey: Survey, subject: ObjectName, edit: Edit) -> Iterator[tuple[str, Any]]:
    components, spec = survey.declared[subject].components, edit.resource.manifest["spec"]
    volume = "workspace" if subject.name.endswith("-workspace") else "volume"
    volume = {"Postgres": "database.volume", "Shell": "shell.home"}.get(components[1], volume)
    setting = f"{survey.section_of(subject)}.{volume}"
    if edit.touches("spec.resources.requests.storage"):
        yield f"{setting}.size", spec["resources"]["requests"]["storage"]
    if edit.touches("spec.storageClassName"):
        yield f"{setting}.storageClass", spec.get("storageClassName")
    if edit.touches("spec.accessModes") and len(spec["accessModes"]) == 1:
        yield f"{setting}.accessMode", spec["accessModes"][0]
    elif edit.touches("spec.accessModes"):
        yield _PATCH, {"spec": {"accessModes": spec["accessModes"]}}
    if edit.touches("spec.volumeMode"):
        yield _PATCH, {"spec": {"volumeMode": spec["volumeMode"]}}


def _immutable_fields(edit: Edit) -> Iterator[tuple[str, Any]]:
    """Yields a patch that keeps the immutable fields, since no setting reaches them."""
    live = edit.resource.manifest
    patch = with_old_value({}, live, *edit.step.replaced_on)
    if "spec.selector" in edit.step.replaced_on and edit.new:
        labels = live["spec"]["selector"].get("matchLabels", {})
        dropped = dict.fromkeys(edit.new["spec"]["selector"]["matchLabels"].mapping())
        patch["spec"]["selector"] = live["spec"]["selector"] | {"matchLabels": dropped | labels}
        patch["spec"]["template"] = {"metadata": {"labels": labels}}
    if patch:
        yield _PATCH, patch


def _database(
    survey: Survey, subject: ObjectName, was: Process, now: Process
) -> Iterator[tuple[str, Any]]:
    setting = f"{survey.section_of(subject)}.database"
    if not has_same_image(was, now):
        yield f"{setting}.image", was.container["image"].text()
    for key, names in _ROLE.items():
        if (value := _value(was, *names)) and value != _value(now, *names):
            yield f"{setting}.{key}", value
    flavour = _flavour(was)
    if flavour and flavour != _flavour(now):
        yield f"{setting}.flavour", flavour
        # The flavour sets the uid, the path and the variables. The next run shows what is left.
        return
    if flavour:
        layout = FLAVOURS[flavour]
        passwords = (layout.password_variable, layout.admin_password_variable)
        old, new = ([it.environment()[name].secret for name in passwords] for it in (was, now))
        for key, secret in zip(("password", "adminPassword"), old, strict=True):
            if secret and old != new:
                yield f"{setting}.{key}", source_of(survey, subject, *secret)
    container: Settings = {}
    if (path := _value(was, "PGDATA")) and path != _value(now, "PGDATA"):
        container["env"] = [{"name": "PGDATA", "value": path}]
    if was.uid is not None and was.uid != now.uid:
        container["securityContext"] = {"runAsUser": was.uid}
    pod: Settings = {"containers": [{"name": now.name, **container}]} if container else {}
    if (claim := _data_claim(was)) and claim != _data_claim(now):
        pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    if pod:
        yield _PATCH, {"spec": {"template": {"spec": pod}}}


def _paperclip(
    survey: Survey, subject: ObjectName, was: Process, now: Process
) -> Iterator[tuple[str, Any]]:
    for name, setting in ((_MASTER_KEY, "masterKey"), ("DATABASE_URL", "database.external")):
        secret = was.environment()[name].secret
        if secret and secret != now.environment()[name].secret:
            external = {"secret": secret[0], "key": secret[1]}
            yield setting, source_of(survey, subject, *secret) if name == _MASTER_KEY else external


def _data_claim(process: Process) -> str | None:
    mount = holding(_value(process, "PGDATA") or "/", process.mounts)
    if mount and mount.type == CLAIM_TEMPLATE:
        return f"{mount.volume}-{process.workload.name}-0"
    return mount.source["claimName"].text() if mount else None


def _flavour(process: Process) -> str | None:
    paths = {mount.path for mount in process.mounts}
    return next((name for name, it in FLAVOURS.items() if it.mount_path in paths), None)


def _value(process: Process, *names: str) -> str | None:
    """Returns the value of the first of these variables that is set."""
    environment = process.environment()
    return next(filter(None, (environment[name].presumed for name in names)), None)
