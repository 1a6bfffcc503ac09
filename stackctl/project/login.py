"""Finds out whether Pulumi is installed and logged in, and says what to do if it is not."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import BadInput

NO_PULUMI = (
    "there is no `pulumi` on the PATH: install it (https://www.pulumi.com/docs/install/) or, to try"
    ' things locally, run `stackctl sandbox start` and `eval "$(stackctl sandbox env)"`'
)
_HOW_TO_LOG_IN = (
    "Choose where it keeps its state, and run this again:\n"
    "  pulumi login --local          # in your home folder, with no account\n"
    "  stackctl backend init BUCKET  # on S3, for a team; it prints the login\n"
    "  pulumi login                  # in Pulumi Cloud"
)


def pulumi_home() -> Path:
    """Returns the folder in which Pulumi keeps the user's settings."""
    return Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")


def credentials_file() -> Path:
    """Returns the file in which Pulumi records the user's logins. It need not exist."""
    return Path(os.environ.get("PULUMI_CREDENTIALS_PATH") or pulumi_home(), "credentials.json")


def has_backend(project_settings: Mapping[str, Any]) -> bool:
    """Whether the user has chosen a backend. With none, Pulumi would contact Pulumi Cloud."""
    variables = ("PULUMI_BACKEND_URL", "PULUMI_ACCESS_TOKEN")
    return any(map(os.environ.get, variables)) or "backend" in project_settings or _has_login()


def require_backend(project_settings: Mapping[str, Any]) -> None:
    """Raises `BadInput` unless Pulumi is installed and the user has chosen a backend."""
    if not shutil.which("pulumi"):
        raise BadInput(NO_PULUMI)
    if not has_backend(project_settings):
        raise BadInput(f"Pulumi is not logged in. {_HOW_TO_LOG_IN}")


def backend_url(folder: Path, project_settings: Mapping[str, Any]) -> str:
    """Returns the URL of the backend that Pulumi uses in this folder, once it has answered."""
    require_backend(project_settings)
    done = subprocess.run(
        ["pulumi", "whoami", "--json", "--non-interactive"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise BadInput(f"Pulumi's login does not work: {done.stderr.strip()}\n{_HOW_TO_LOG_IN}")
    return str(json.loads(done.stdout)["url"])


def _has_login() -> bool:
    try:
        # `pulumi logout` can leave the file, with no current backend.
        return bool(json.loads(credentials_file().read_bytes()).get("current"))
    except OSError:
        return False
    except (ValueError, AttributeError):
        return True  # Pulumi says what is wrong with the file.
