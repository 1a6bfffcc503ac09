"""Finds the `secure` values in Pulumi's configuration, and says where a secret value belongs.

Pulumi hands a program each top-level key decrypted, and marks only the whole key as secret. Which
values in it were encrypted shows in the stack file alone.
"""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from ..application import ApplicationSettings
from ..core.credentials import PLAIN_TEXT, ROTATE_IT
from ..core.outputs import entries_of
from ..core.problems import InvalidSetting, KeyPath, dotted, model_at
from ..core.secret_value import SecretValue, ciphertext_of
from ..objects import SECRET_FIELDS
from ..secret_references import SecretReference, SecretVariables
from .files import Unquoted
from .settings import StackSettings
from .spelling import is_changed

_NOT_IN_THE_FILE = (
    "holds a `secure` value, and is not as it is written in the stack's own Pulumi.NAME.yaml, so "
    "nothing shows which of its values are secret. With `pulumi --config-file FILE`, also set "
    "AGENT_STACK_FILE=FILE"
)
_OWN_LIST = ". If the list is in a shared file, first copy all of it into the stack's own"
# The container's own `env` would override these in a group, or the group would not protect them.
_OWN_SETTINGS = {
    ("paperclip", "DATABASE_URL"): ("database", "external"),
    ("paperclip", "PAPERCLIP_SECRETS_MASTER_KEY"): ("masterKey",),
    ("paperclip", "PAPERCLIP_AGENT_JWT_SECRET"): ("authSecret",),
    ("ruflo", "OPENAI_API_KEY"): ("llm", "key"),
}


def with_secret_values(key: str, received: Any, written: Any) -> tuple[Any, list[InvalidSetting]]:
    """Returns a secret key's value with a `SecretValue` for each `secure` one, and its errors.

    `received` is decrypted, except in the offline commands. If `written` does not account for all
    its text, the value is None, since any of that text may be secret.
    """
    try:
        found = dict(_secure_values(received, written, (key,)))
    except LookupError:
        return None, [InvalidSetting((key,), _NOT_IN_THE_FILE)]
    problems = [
        InvalidSetting(path, f"holds a `secure` value, which does not belong here. {advice(path)}")
        for path in found
        if path != _place_for(path)
    ]
    problems += [InvalidSetting(path, "is empty") for path, it in found.items() if it.text == ""]
    return _with(received, found, (key,)), problems


def _secure_values(
    received: Any, written: Any, path: KeyPath
) -> Iterator[tuple[KeyPath, SecretValue]]:
    if ciphertext := ciphertext_of(received):
        yield path, SecretValue(None, ciphertext)
    elif ciphertext := ciphertext_of(written):
        yield path, SecretValue(received if isinstance(received, str) else None, ciphertext)
    elif (entries := entries_of(received)) is not None:
        for key, inner in entries.items():
            yield from _secure_values(inner, (entries_of(written) or {}).get(key), (*path, key))
    elif isinstance(received, str) and received != written and not _is_respelt(written):
        raise LookupError


def _is_respelt(written: Any) -> bool:
    """Returns whether YAML changes this value on its way, which has an error of its own."""
    return isinstance(written, Unquoted) and is_changed(written)


def _with(value: Any, found: dict[KeyPath, SecretValue], path: KeyPath) -> Any:
    if path in found or (entries := entries_of(value)) is None:
        return found.get(path, value)
    copy = {key: _with(inner, found, (*path, key)) for key, inner in entries.items()}
    return copy if isinstance(value, dict) else list(copy.values())


def with_advice(problem: InvalidSetting) -> InvalidSetting:
    """Returns the problem. If it is a secret in plain text, the cause now says what to do there."""
    if problem.cause != PLAIN_TEXT:
        return problem
    cause = f"this looks like a secret value in plain text. {advice(problem.path)}. {ROTATE_IT}"
    return InvalidSetting(problem.path, cause)


def advice(path: KeyPath) -> str:
    """Returns a sentence that says how to give the secret that was written at this path."""
    place = _place_for(path)
    if len(path) == 1 and not place:  # As `pulumi config set` writes a key without --path.
        key = str(path[0])
        place = _place_for(("paperclip", "env", key) if key.isupper() else tuple(key.split(".")))
    # A ConfigMap has `data` too, and must not be advised to take the value.
    if place and place[::2] != ("objects", "data"):
        *start, last = place
        step = f"[{json.dumps(last)}]" if "." in str(last) else f".{last}"
        command = f"pulumi config set --secret --path {shlex.quote(dotted(tuple(start)) + step)}"
        return f"Remove it, and run `{command}`{_OWN_LIST if place[0] == 'objects' else ''}"
    if path[0] in ("patches", "objects"):
        return (
            "Only the stringData of a Secret under objects takes one. Set it there with "
            "`pulumi config set --secret --path 'objects[N].stringData.KEY'`"
        )
    if path[:2] == ("secretStore", "provider"):
        return "Put it in a Secret, and name that with the provider's secretRef"
    return "This setting takes no secret: remove it"


def _place_for(path: KeyPath) -> KeyPath | None:
    """Returns the setting that takes the secret value that was written at this path, if any."""
    if path[0] == "objects":
        # Whether the object is a Secret is checked with the rest of it.
        return path if len(path) == 4 and path[2] in SECRET_FIELDS else None
    if path[1:2] in (("env",), ("secrets",)) and (
        own := _OWN_SETTINGS.get((str(path[0]), str(path[-1])))
    ):
        return (path[0], *own, "value")
    for length in range(1, len(path) + 1):
        start, rest = path[:length], path[length:]
        model = model_at(StackSettings, start)
        if issubclass(model, ApplicationSettings) and len(rest) == 2 and rest[0] == "env":
            return (*start, "secrets", "agents", "values", rest[1])
        if issubclass(model, SecretVariables):
            # The model is reached at `secrets`, so the rest starts with the group's name.
            names = [it for it in rest[1:] if it not in model.model_fields] or ["VARIABLE"]
            return (*start, *(rest[:1] or ["GROUP"]), "values", names[0])
        if issubclass(model, SecretReference):
            entry = rest[:1] or ("VARIABLE",) if start[-1] == "extraKeys" else ()
            return (*start, *entry, "value")
    return None
