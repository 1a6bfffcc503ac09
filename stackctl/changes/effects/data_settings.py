"""Changes to the settings that stored data depends on. The data stays, but is out of reach."""

import re
from collections import defaultdict
from functools import partial
from urllib.parse import quote

from agent_stack.policies.kube.image_reference import ImageReference
from agent_stack.policies.kube.pods.environment import references
from agent_stack.policies.kube.pods.mounts import clean, is_within
from agent_stack.policies.kube.pods.process import Process
from agent_stack.policies.kube.pods.state import state_paths
from agent_stack.policies.kube.pods.storage import Fate, persistence, written_locations

from ..edits import Edit
from ..impact import Effects, data_loss, listing, note
from .containers import is_paperclip, is_postgres, kept_containers, running, with_new_images
from .secret_keys import fingerprint, secret_origin

_DATABASE_URL = "DATABASE_URL"
_OTHER_DATABASE = "it will use another database or role, and its data stays behind"
_FIRST_START_ONLY = "PostgreSQL reads that only on an empty volume, so clients are locked out"
_OTHER_KEY = "what it has stored can no longer be decrypted"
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
_MAJOR_IN_TAG = re.compile(r"(?:.*(?:pg|postgres(?:ql)?-?)|v)?(9(?:\.\d)?|[1-9]\d)(?!\w)")
_MAJOR_IN_NAME = re.compile(r"(?:postgres(?:ql)?|spilo)-?([1-9]\d)(?![^-])")
_POSTGRES_IN_NAME = re.compile(r"postgres|postgis|pgvect|timescale|vchord|paradedb|citus|spilo")
_POSTGRES_FOLDERS = (
    "/var/lib/postgresql",
    "/bitnami/postgresql",
    "/var/lib/pgsql",
    "/home/postgres",
)
_NAMES_DATABASE = re.compile(
    r"(?:\w*_)?(?:DB|DATABASE|POSTGRES(?:QL|DB)?|MYSQL|MARIADB|MONGO(?:DB)?)"
    r"_+(?:HOST|NAME|DATABASE|DB|TYPE|UR[IL])|PG(?:HOST|DATABASE)|(?:\w*_)?S3_BUCKET(?:_NAME)?"
)
_NAMES_KEY = re.compile(r"(?:\w*_)?ENCRYPTION_KEY")
_OTHER_SERVERS = re.compile(r"(?:^|/)(?:mysql|mariadb|percona-server|mongo|mongodb)$")
_VERSION = re.compile(r"v?(\d{1,4})(?:\.(\d{1,4}))?")
_NAMES_PLACE = re.compile(r"_(?:ENDPOINT|REPOSITORY|DIR)$")


def postgres_version(edit: Edit) -> Effects:
    """Reports a new PostgreSQL image that may be unable to use the files of the old one."""
    for was, now in with_new_images(edit):
        if not _has_database_files(was):
            continue
        old_tag, new_tag = (it.container.image.tag or "" for it in (was, now))
        old, new = (_major_version(it.container.image) for it in (was, now))
        if not (old and new):
            cause = "The tags do not show that PostgreSQL's major version stays, and another one"
        elif old != new:
            cause = f"PostgreSQL {new} takes over from {old}, and"
        elif ("alpine" in old_tag) != ("alpine" in new_tag):
            cause = "PostgreSQL on another C library sorts text differently, and"
        else:
            continue
        yield data_loss(f"{cause} cannot use the old files; dump and restore them.")
        yield from _advice(edit, "to a new major version or flavour", "upgrade")


def _advice(edit: Edit, change: str, command: str) -> Effects:
    """Names the command that makes this change safely, if the database may be Paperclip's."""
    neighbours = (it for it in edit.before.edits if it.namespace == edit.resource.namespace)
    if any(is_paperclip(it) for each in neighbours for it in running(each, edit.before)):
        yield note(f"To move Paperclip's database {change}, use `stackctl database {command}`.")


def other_database_version(edit: Edit) -> Effects:
    """Reports a downgrade of MySQL, MariaDB or MongoDB, and MongoDB skipping a major version."""
    for was, now in with_new_images(edit):
        images = was.container.image, now.container.image
        old, new = (_VERSION.match(it.tag or "") for it in images)
        is_server = all(_OTHER_SERVERS.search(it.repository) for it in images) and was.serves
        if not (old and new and is_server and written_locations(was)):
            continue
        step = int(new[1]) - int(old[1]) or (int(new[2]) - int(old[2]) if old[2] and new[2] else 0)
        if step < 0 or ("mongo" in images[0].repository and int(new[1]) - int(old[1]) > 1):
            yield data_loss(f"Release {new[0]} of {was.name} cannot use the files of {old[0]}.")


def _major_version(image: ImageReference) -> str | None:
    """Returns PostgreSQL's major version, from a name such as `spilo-16` or else from the tag."""
    match = _MAJOR_IN_NAME.search(image.repository) or _MAJOR_IN_TAG.match(image.tag or "")
    return match[1] if match else None


def _has_database_files(process: Process) -> bool:
    """Returns whether it is a PostgreSQL server, of any image, whose files outlive its pod."""
    environment = process.environment()
    is_named = _POSTGRES_IN_NAME.search(process.container.image.repository)
    if not (is_postgres(process) or is_named or environment["POSTGRES_PASSWORD"].is_set):
        return False
    states = [it for it in state_paths(process) if is_postgres(process)]
    if any(persistence(it, process).fate is Fate.KEPT for it in states):
        return True
    # A client has no such mount. A server that a script starts has no state path.
    usual = (*_POSTGRES_FOLDERS, clean(environment["PGDATA"].presumed or _POSTGRES_FOLDERS[0]))
    mounts = written_locations(process)
    return any(is_within(a, b) or is_within(b, a) for a in mounts for b in usual)


def variables(edit: Edit) -> Effects:
    """Reports a new value in a variable that says where the data is, or that unlocks it."""
    for was, now in kept_containers(edit):
        changed = defaultdict(list)
        for name, consequence in _consequences(was, now).items():
            if value_identity(was, name) != value_identity(now, name):
                changed[consequence].append(name)
        for consequence, names in changed.items():
            yield data_loss(f"Container {was.name} gets a new {listing(names)}: {consequence}.")
        if any(it.endswith("_PASSWORD") for it in changed[_FIRST_START_ONLY]):
            yield from _advice(edit, "to a new password", "rotate-password")


def _consequences(was: Process, now: Process) -> dict[str, str]:
    """Returns the variables that this container's data depends on, each with what a change does."""
    if is_paperclip(was):
        return _PAPERCLIP
    if _has_database_files(was):
        return _POSTGRES
    old, new = was.environment(), now.environment()
    if is_postgres(was):
        return {}
    # Without the URL, many applications fall back on a database of their own on their volume.
    may_fall_back = was.facts.state_paths is None and bool(written_locations(was))
    urls = old[_DATABASE_URL], new[_DATABASE_URL]
    is_compared = all(it.is_set or (may_fall_back and it.is_unset) for it in urls)
    # Of the other names, only literal values are compared, as moving one to a Secret is common.
    literal = [it for it in old.names() if old[it].presumed and new[it].presumed]
    databases = [*filter(_NAMES_DATABASE.fullmatch, literal), *[_DATABASE_URL] * is_compared]
    keys = filter(_NAMES_KEY.fullmatch, literal)
    return dict.fromkeys(databases, _OTHER_DATABASE) | dict.fromkeys(keys, _OTHER_KEY)


def value_identity(process: Process, name: str) -> object:
    """Returns something that is equal on both sides if the variable's value is the same.

    It knows only what the objects show. Of a database URL it leaves out the password and options.
    """
    text = _value(process, name) or _DEFAULTS.get(name)
    if text and _NAMES_PLACE.search(name):
        return text.rstrip("/")
    if text and name.endswith("HOST"):
        return _host(text, process)
    if not name.endswith(("_URL", "_URI")) or not (url := _URL.match(text or "")):
        return text
    user, host, port, database = url.groups()
    return user, _host(host, process), port or "5432", database


def _host(name: str, process: Process) -> str:
    """Returns the same text for each of the names that one Service has."""
    name = name.lower().removesuffix(":5432").rstrip(".")
    name = name.removesuffix(".cluster.local").removesuffix(".svc")
    return name if "." in name else f"{name}.{process.workload.namespace}"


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
