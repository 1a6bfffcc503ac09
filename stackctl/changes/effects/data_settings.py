"""Changes to the settings that stored data depends on. The data stays, but is out of reach."""

import re
from collections import defaultdict
from functools import partial
from urllib.parse import quote

from agent_stack.policies.kube.pods.environment import references
from agent_stack.policies.kube.pods.process import Process

from ..edits import Edit
from ..impact import Effects, data_loss, listing
from .containers import is_paperclip, is_postgres, kept_containers
from .secret_keys import fingerprint, secret_origin

_DATABASE_URL = "DATABASE_URL"
_OTHER_DATABASE = "it will use another database or role, and its data stays behind"
_FIRST_START_ONLY = "PostgreSQL reads that only on an empty volume, so clients are locked out"
_LOCKED = "the secrets that Paperclip has stored can no longer be decrypted"
_ELSEWHERE = "Paperclip will look for its files elsewhere"
_S3 = ("S3_BUCKET", "S3_ENDPOINT", "S3_PREFIX")
_POSTGRES = {
    f"{prefix}_{name}": _FIRST_START_ONLY
    for prefix in ("POSTGRES", "POSTGRESQL", "APP")
    for name in ("USER", "USERNAME", "DB", "DATABASE", "PASSWORD", "POSTGRES_PASSWORD")
}
_PAPERCLIP = {
    _DATABASE_URL: _OTHER_DATABASE,
    **{f"PAPERCLIP_SECRETS_{it}": _LOCKED for it in ("MASTER_KEY", "MASTER_KEY_FILE", "PROVIDER")},
    **{f"PAPERCLIP_{it}": _ELSEWHERE for it in ("CONFIG", "INSTANCE_ID")},
    **{f"PAPERCLIP_STORAGE_{it}": _ELSEWHERE for it in ("PROVIDER", "LOCAL_DIR", *_S3)},
    **{f"RUN_LOG_{it}": _ELSEWHERE for it in _S3},
}
VARIABLES = (*_POSTGRES, *_PAPERCLIP)
_DEFAULTS = {
    "PAPERCLIP_INSTANCE_ID": "default",
    "PAPERCLIP_SECRETS_PROVIDER": "local_encrypted",
    "PAPERCLIP_STORAGE_PROVIDER": "local_disk",
}
_URL = re.compile(r"[\w+]+://(?:([^:@/]*)(?::.*)?@)?([^/:?]*)(?::(\d+))?/?([^?]*)")
_MAJOR = re.compile(r"(?:.*pg|v)?(\d{1,2})(?!\w)")


def postgres_version(edit: Edit) -> Effects:
    """Reports a new PostgreSQL image that may be unable to use the files of the old one."""
    for was, now in kept_containers(edit):
        if not (is_postgres(was) and any(it.keeps_writes for it in was.mounts)):
            continue
        if was.container.image == now.container.image:
            continue
        old_tag, new_tag = (it.container.image.tag or "" for it in (was, now))
        old, new = (match and match[1] for match in map(_MAJOR.match, (old_tag, new_tag)))
        if not (old and new):
            cause = "The tags do not show that PostgreSQL's major version stays, and another one"
        elif old != new:
            cause = f"PostgreSQL {new} takes over from {old}, and"
        elif ("alpine" in old_tag) != ("alpine" in new_tag):
            cause = "PostgreSQL on another C library sorts text differently, and"
        else:
            continue
        yield data_loss(f"{cause} cannot use the old files; dump and restore them.")


def variables(edit: Edit) -> Effects:
    """Reports a new value in a variable that says where the data is, or that unlocks it."""
    for was, now in kept_containers(edit):
        changed = defaultdict(list)
        for name, consequence in _consequences(was, now).items():
            if value_identity(was, name) != value_identity(now, name):
                changed[consequence].append(name)
        for consequence, names in changed.items():
            yield data_loss(f"Container {was.name} gets a new {listing(names)}: {consequence}.")


def _consequences(was: Process, now: Process) -> dict[str, str]:
    """Returns the variables that this container's data depends on, each with what a change does."""
    if is_paperclip(was):
        return _PAPERCLIP
    if is_postgres(was):
        return _POSTGRES if any(mount.keeps_writes for mount in was.mounts) else {}
    is_client = all(it.environment()[_DATABASE_URL].is_set for it in (was, now))
    return {_DATABASE_URL: _OTHER_DATABASE} if is_client else {}


def value_identity(process: Process, name: str) -> object:
    """Returns something that is equal on both sides if the variable's value is the same.

    It knows only what the objects show. Of a database URL it leaves out the password and options.
    """
    text = _value(process, name) or _DEFAULTS.get(name)
    if name != _DATABASE_URL or not (url := _URL.match(text or "")):
        return text
    user, host, port, database = url.groups()
    host = host.removesuffix(".cluster.local").removesuffix(".svc")
    host = host if "." in host else f"{host}.{process.workload.namespace}"
    return user, host, port or "5432", database


def _value(process: Process, name: str, may_expand: bool = True) -> str | None:
    variable = process.environment()[name]
    if variable.secret:
        return secret_origin(process, *variable.secret)
    if variable.presumed is not None or variable.at is None:
        return variable.presumed
    if source := variable.at["valueFrom"]:
        return fingerprint(source.value)
    text = variable.at["value"].text()
    # Inside a URL, a slash or an @ in a value would move its parts.
    escape = partial(quote, safe="", errors="replace") if "://" in text else str
    for inner in references(text) if may_expand else ():
        text = text.replace(f"$({inner})", escape(_value(process, inner, may_expand=False) or ""))
    return text
