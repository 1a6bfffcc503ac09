"""Finds the changes that need the user's consent: a removed container, and a database migration."""

import copy
import dataclasses
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from agent_stack.policies.kube import ObjectName, Workload, kinds, pod_spec_of
from agent_stack.policies.kube.pods.process import Process

from ..changes import Step
from ..changes.edits import Edit
from ..changes.effects.containers import (
    is_paperclip,
    is_postgres,
    kept_containers,
    running,
    with_new_images,
)
from ..changes.impact import listing
from ..errors import BadInput
from .refusal import Refusal
from .survey import Survey

_DUMP_FILE = "paperclip.dump"
_DUMP_SIGNATURE = b"PGDMP"
# It uses the official image's application role if that is set, and otherwise Bitnami's.
DUMP = (
    'PGPASSWORD="${APP_PASSWORD:-$POSTGRES_PASSWORD}" pg_dump --format=custom -h 127.0.0.1'
    ' -U "${APP_USER:-$POSTGRES_USER}" "${APP_DATABASE:-${POSTGRES_DATABASE:-$POSTGRES_DB}}"'
)


def retiring(edit: Edit) -> list[str]:
    """Returns the live containers that no container of the stack replaces."""
    if not (isinstance(edit.old, Workload) and isinstance(edit.new, Workload)):
        return []
    kept = {it.name for it in edit.new.containers} | {was.name for was, _ in kept_containers(edit)}
    return [it.name for it in edit.old.containers if it.name not in kept]


def without_retiring(edit: Edit) -> Step:
    """Returns the step without the retiring containers, which get a refusal of their own."""
    if not (names := retiring(edit)) or edit.resource.qualified_kind in kinds.BATCH:
        return edit.step
    old = copy.deepcopy(edit.resource.manifest)
    pod = pod_spec_of(old)
    for key in pod.keys() & {"containers", "initContainers"}:
        pod[key] = [it for it in pod[key] if it["name"] not in names]
    return dataclasses.replace(edit.step, old=old)


def unretired(edits: Mapping[ObjectName, Edit], retired: Collection[str]) -> Iterator[Refusal]:
    """Refuses to remove a container that the user has not named with `--retire`."""
    for subject, edit in edits.items():
        if names := [name for name in retiring(edit) if name not in retired]:
            yield Refusal(
                "retired-container",
                subject,
                [
                    f"It still runs {listing(names)}, which the stack does not have.",
                    "Their claims stay, but their sessions and whatever is on no claim are lost.",
                ],
                flags=shlex.join(word for name in names for word in ("--retire", name)),
                advice="To keep a shell instead, give the application a `shell` section.",
            )


def new_images(edit: Edit) -> Iterator[tuple[Process, str, str]]:
    """Yields each container whose image changes, with the old image and the new one."""
    for was, now in with_new_images(edit):
        yield now, was.container["image"].text(), now.container["image"].text()


def migrations(survey: Survey, edits: Mapping[ObjectName, Edit]) -> Iterator[Refusal]:
    """Refuses a new Paperclip image, which migrates the database at boot."""
    for subject, edit in edits.items():
        for process, old, new in new_images(edit):
            if is_paperclip(process):
                setting = f"{survey.section_of(subject)}.image: {old}"
                yield Refusal(
                    "migration",
                    subject,
                    [f"It runs {old}. {new} migrates the database at boot, with no way back."],
                    commands=tuple(_dumps(survey, edits, subject)),
                    flags=f"--migrate {_DUMP_FILE}",
                    advice=f"Or set {setting}, and upgrade once the stack takes backups.",
                )


def _dumps(survey: Survey, edits: Mapping[ObjectName, Edit], client: ObjectName) -> Iterator[str]:
    """Yields the command that dumps each PostgreSQL server in the client's namespace."""
    for subject in survey.present:
        edit = edits[subject]
        server = next(filter(is_postgres, running(edit.old, edit.before)), None)
        if server and subject.namespace == client.namespace:
            pod = ("-n", str(subject.namespace), "exec", f"{subject.name}-0", "-c", server.name)
            yield f"{survey.kubectl(*pod, '--', 'sh', '-c', DUMP)} > {_DUMP_FILE}"


def check_dump(path: Path) -> None:
    """Raises unless the file is a dump, since a failed `kubectl exec` leaves an empty one."""
    try:
        with path.open("rb") as file:
            signature = file.read(len(_DUMP_SIGNATURE))
    except OSError as error:
        raise BadInput(f"--migrate {path}: {error.strerror}") from None
    if signature != _DUMP_SIGNATURE:
        raise BadInput(f"--migrate {path}: this is not what `pg_dump --format=custom` writes")
