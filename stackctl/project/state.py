"""A stack's state, as `pulumi stack export` prints it."""

import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent_stack.policies.kube import Manifest, ObjectName

from .login import has_backend
from .resources import PulumiResource, is_managed, with_provider_settings
from .stack_files import StackFile

_EXPORT_SECONDS = 10


@dataclass(frozen=True)
class State:
    """Pulumi's record of what it has deployed. Secret values in it stay encrypted."""

    exported: dict[str, Any]

    @cached_property
    def resources(self) -> list[PulumiResource]:
        """The resources that the stack manages, less those that a replacement has superseded."""
        entries = (it for it in self._section("resources") if not it.get("delete"))
        return with_provider_settings(map(PulumiResource.from_engine, filter(is_managed, entries)))

    @cached_property
    def objects(self) -> dict[ObjectName, PulumiResource]:
        """The Kubernetes objects by name. The name comes from the id, which is never encrypted."""
        objects = {}
        for each in self.resources:
            if each.is_kubernetes_object:
                namespace, _, name = each.id.rpartition("/")
                objects[ObjectName(each.manifest["kind"], namespace or None, name)] = each
        return objects

    def has(self, obj: Manifest) -> bool:
        """Whether the state has the object. One that states no namespace matches in any."""
        kind, namespace, name = ObjectName.of(obj)
        return any(it == (kind, namespace or it.namespace, name) for it in self.objects)

    @property
    def pending(self) -> int:
        """How many operations were begun and never finished, as when an `up` is killed."""
        return len(self._section("pending_operations"))

    @property
    def half_created(self) -> list[PulumiResource]:
        """The resources whose creation was begun and never recorded as finished."""
        creating = (it for it in self._section("pending_operations") if it["type"] == "creating")
        return [PulumiResource.from_engine(it["resource"]) for it in creating]

    @property
    def has_failures(self) -> bool:
        """Whether some resource was created or updated, and then did not become ready."""
        return any(it.get("initErrors") for it in self._section("resources"))

    def _section(self, name: str) -> list[dict[str, Any]]:
        return (self.exported.get("deployment") or {}).get(name) or []


def read_state(stack_file: StackFile) -> State | None:
    """Returns the state if it is quick to get, and None without Pulumi, a login or the stack."""
    if not (stack_file.is_in_usual_place and has_backend(stack_file.project_settings)):
        return None
    try:
        done = subprocess.run(
            ["pulumi", "stack", "export", "--stack", stack_file.full_name, "--non-interactive"],
            cwd=stack_file.project_folder,
            env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_EXPORT_SECONDS,
            check=True,
        )
        return State({"deployment": json.loads(done.stdout)["deployment"]})
    except (OSError, subprocess.SubprocessError, ValueError, KeyError):
        return None
