"""Finds the stack that Pulumi has selected, from Pulumi's own files.

`pulumi stack --show-name` would need Pulumi and a login, and would call the backend.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .login import credentials_file, pulumi_home

_PULUMI_CLOUD = "https://api.pulumi.com"


def selected_stack(project_file: Path, project: dict[str, Any]) -> str | None:
    """Returns the stack that `pulumi stack select` or `init` last chose for this project.

    `project` is the contents of `project_file`. The name may start with an organization.
    """
    home = pulumi_home()
    for path in (project_file.resolve(), _as_the_shell_spells(project_file)):
        digest = hashlib.sha1(os.fsencode(path), usedforsecurity=False).hexdigest()
        workspace = _read(home / "workspaces" / f"{project.get('name')}-{digest}-workspace.json")
        # Pulumi now keeps one selection for each backend. It used to keep one for all of them.
        by_backend = workspace.get("stacks")
        name = by_backend.get(_backend(project)) if isinstance(by_backend, dict) else None
        if isinstance(name := name or workspace.get("stack"), str) and name:
            # A self-managed backend has no organizations, and writes this word in place of one.
            return name.removeprefix(f"organization/{project.get('name')}/")
    return None


def _as_the_shell_spells(project_file: Path) -> Path:
    """Returns the file's path by way of $PWD, since older Pulumi does not resolve its links."""
    here = Path(os.environ.get("PWD", ""))
    spellings = (folder / project_file.name for folder in (here, *here.parents))
    return next((it for it in spellings if it.resolve() == project_file.resolve()), project_file)


def _backend(project: dict[str, Any]) -> str:
    """Returns the URL of the backend that Pulumi would use."""
    declared = project.get("backend")
    return str(
        os.environ.get("PULUMI_BACKEND_URL")
        or (isinstance(declared, dict) and declared.get("url"))
        or _read(credentials_file()).get("current")
        or _PULUMI_CLOUD
    )


def _read(file: Path) -> dict[str, Any]:
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}
