"""Pulumi's record of a stack, which alone shows that an `up` was killed."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from agent_stack.policies.kube.fields import Manifest

from .pulumi_yaml import PulumiYaml
from .stack_files import PROJECT_FILE, StackFile

_EXPORT_SECONDS = 10
Identity = tuple[str, str | None, str]
"""An object's kind, namespace and name."""


class State(NamedTuple):
    objects: frozenset[Identity]
    """The Kubernetes objects that Pulumi has a record of."""
    pending: int
    """How many operations were begun and never finished."""

    def has(self, obj: Manifest) -> bool:
        metadata = obj["metadata"]
        return (obj["kind"], metadata.get("namespace"), metadata["name"]) in self.objects


def read_state(stack_file: StackFile) -> State | None:
    """Returns None without Pulumi, a login or the stack: the doctor needs none of them."""
    if not (stack_file.is_in_usual_place and _has_backend(stack_file)):
        return None
    try:
        done = subprocess.run(
            ["pulumi", "stack", "export", "--stack", stack_file.name, "--non-interactive"],
            cwd=stack_file.project_folder,
            env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_EXPORT_SECONDS,
            check=True,
        )
        deployment = json.loads(done.stdout)["deployment"] or {}
    except (OSError, subprocess.SubprocessError, ValueError, KeyError):
        return None
    # The id is read and not the inputs, which may be encrypted.
    objects = (
        (each["type"].rpartition(":")[2], *each.get("id", "").rpartition("/")[::2])
        for each in deployment.get("resources") or ()
        if each["type"].startswith("kubernetes:")
    )
    return State(
        frozenset((kind, namespace or None, name) for kind, namespace, name in objects),
        len(deployment.get("pending_operations") or ()),
    )


def _has_backend(stack_file: StackFile) -> bool:
    """With none chosen, Pulumi would turn to Pulumi Cloud."""
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    return (
        any(map(os.environ.get, ("PULUMI_BACKEND_URL", "PULUMI_ACCESS_TOKEN")))
        or (home / "credentials.json").is_file()
        or "backend" in PulumiYaml(stack_file.path.with_name(PROJECT_FILE)).data
    )
