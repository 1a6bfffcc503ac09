"""Reads the event of a GitHub Actions job, and writes its summary and outputs.

Outside GitHub Actions there is no event, and nothing is written.
"""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..changes import accepted_in, read_token
from ..changes.acceptance import TRAILER
from ..errors import BadInput, Failure
from ..findings.github import warning_command
from ..terminal import printable, progress


def event() -> dict[str, Any]:
    """Returns the job's event. Text is read from here so that no workflow puts it in a script."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise BadInput(f"GITHUB_EVENT_PATH: {error}") from None


def accepted_tokens() -> set[str]:
    """Returns the tokens in a pull request's text, pushed commits or a manual run's input."""
    payload = event()
    texts = [commit["message"] for commit in payload.get("commits") or ()]
    texts.append((payload.get("pull_request") or {}).get("body") or "")
    typed = ((payload.get("inputs") or {}).get("accept") or "").replace(TRAILER, " ").split()
    return accepted_in("\n".join(texts)) | set(map(read_token, typed))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def set_output(name: str, value: object) -> None:
    """Sets a step's output. It is written as JSON, so that no line break can start another."""
    _append("GITHUB_OUTPUT", f"{name}={json.dumps(value)}\n")


def warn(message: str) -> None:
    progress(warning_command(message) if _is_running() else f"warning: {printable(message)}")


@contextmanager
def commands_off() -> Iterator[None]:
    """Stops GitHub from reading workflow commands in the output. An exception leaves them off."""
    if not _is_running():
        yield
        return
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    yield
    print(f"::{resume}::", flush=True)


def _is_running() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise Failure(f"{variable}: {error}") from None
