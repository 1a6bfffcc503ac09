"""Makes the private copy of a stack file that the sandbox's `pulumi` deploys.

`secure` values that were encrypted in this sandbox are kept. Any others are real secrets, or those
of a sandbox that is gone. They are never decrypted: the copy has a made-up value for each.
"""

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import yaml

from ..errors import Failure
from ..terminal import count, progress
from .folder import write_atomically

_OTHER_PROVIDERS = re.compile(rb"^(secretsprovider|encryptedkey):.*$", re.MULTILINE)
_SALT = re.compile(rb"^encryptionsalt:.*$", re.MULTILINE)


def refresh(copy: Path, stack_file: Path, pulumi: list[str]) -> None:
    """Brings the copy up to date. `pulumi` is the start of a command line for this stack."""
    written = stack_file.read_bytes() if stack_file.exists() else b""
    source = copy.with_suffix(".source")
    if source.exists() and source.read_bytes() == written:
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    source.unlink(missing_ok=True)
    salted = _OTHER_PROVIDERS.sub(b"", written)
    encrypted = _secure_values(written)

    def config(*arguments: str, value: str = "") -> subprocess.CompletedProcess[str]:
        command = [*pulumi, "config", f"--config-file={copy}", "--non-interactive", *arguments]
        return subprocess.run(command, input=value, capture_output=True, text=True)

    write_atomically(copy, salted)
    if not encrypted or config("--show-secrets").returncode:
        write_atomically(copy, _SALT.sub(b"", salted))
        for path, ciphertext in encrypted.items():
            # The same for as long as the ciphertext is, and fit to be a master key or a password.
            made_up = hashlib.sha256(ciphertext.encode()).hexdigest()
            if (done := config("set", "--secret", "--path", path, value=made_up)).returncode:
                raise Failure(f"cannot stand in for the secret {path}: {done.stderr.strip()}")
        if encrypted:
            progress(
                f"sandbox: {stack_file.name} was encrypted elsewhere, so made-up values stand in"
                f" for its {count(len(encrypted), 'secret')}."
            )
    write_atomically(source, written)


def _secure_values(text: bytes) -> dict[str, str]:
    """Returns each ciphertext in a stack file, by its path as `pulumi config --path` takes it."""
    try:
        config = yaml.load(text, yaml.CBaseLoader)["config"] if b"secure" in text else {}
        return dict(found for key, value in config.items() for found in _within(value, key))
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        return {}  # Pulumi explains a broken file.


def _within(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value.keys() == {"secure"}:
        yield path, str(value["secure"])
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _within(inner, f"{path}[{json.dumps(key, ensure_ascii=False)}]")
