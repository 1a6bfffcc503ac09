"""Generates a new stack's keys, and has Pulumi encrypt them into the stack file."""

import os
import secrets
from typing import Any

from ..project.engine.process import Pulumi
from ..project.stack_files import StackFile

KEYS = (
    "paperclip.authSecret",
    "paperclip.masterKey",
    "paperclip.database.password",
    "paperclip.database.adminPassword",
    "backup.password",
)


def missing_keys(stack_file: StackFile) -> list[str]:
    """Returns the keys that are still `{}`.

    No stack deploys with `{}` there, so filling it in cannot replace a key that is in use. A key
    that is absent has a default, and is left alone.
    """
    return [key for key in KEYS if _setting(stack_file.settings, key) == {}]


def generate_key(pulumi: Pulumi, key: str) -> None:
    """Sets a key to 64 random hex digits, which the master key needs and a URL can hold."""
    # The value is in the pipe before Pulumi starts. If this process were killed in between,
    # Pulumi would store an empty key.
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(secrets.token_hex(32))
    with os.fdopen(reading) as pipe:
        pulumi.quietly("config", "set", "--secret", "--path", f"{key}.value", stdin=pipe)


def _setting(settings: Any, key: str) -> Any:
    for part in key.split("."):
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings
