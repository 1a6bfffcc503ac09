"""Reads a pod as it is deployed, after patches. Backups, network policies and alerts follow it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .core.manifests import Manifest
from .core.outputs import TextInput
from .core.problems import InvalidSetting, KeyPath

_REFERENCE = re.compile(r"\$\((\w+)\)")


@dataclass(frozen=True)
class PatchedPod:
    """A pod template before and after the patches."""

    original: Manifest
    template: Manifest
    place: KeyPath = ()
    """The path of the patch in the settings, for messages."""

    @property
    def spec(self) -> Manifest:
        """The patched pod's spec."""
        spec: Manifest = self.template["spec"]
        return spec

    @property
    def unpatched(self) -> "PatchedPod":
        """The same pod as it would be with no patch."""
        return PatchedPod(self.original, self.original)

    @property
    def containers(self) -> list[Manifest]:
        """The patched pod's containers, followed by its init containers."""
        return containers_of(self.template)

    @property
    def server(self) -> Manifest:
        """The application's container: the first one, or the one that a patch put in its place."""
        names = [each["name"] for each in self.original["spec"]["containers"]]
        now: list[Manifest] = self.spec["containers"]
        same = (each for each in now if each["name"] == names[0])
        added = (each for each in now if each["name"] not in names)
        return next(same, None) or next(added, now[0])

    def selector(self, labels: Mapping[str, str]) -> dict[str, str]:
        """Returns `labels` if the pod still has them all, and otherwise the labels that it has."""
        now: dict[str, str] = self.template.get("metadata", {}).get("labels", {})
        return dict(labels if labels.items() <= now.items() else now)

    def ports_behind(self, service: Manifest) -> list[Manifest]:
        """Returns the pod's ports that a Service sends to, in the form that a NetworkPolicy
        takes."""
        numbers = {
            port.get("name"): port["containerPort"]
            for container in self.containers
            for port in container.get("ports", ())
        }
        return [
            {"port": numbers.get(target, target), "protocol": port.get("protocol", "TCP")}
            for port in service["spec"].get("ports", ())
            for target in [port.get("targetPort", port["port"])]
        ]

    def variable(self, name: str) -> Manifest | None:
        """Returns the server's `env` entry of this name, if it has one."""
        return next((each for each in self.server.get("env", ()) if each["name"] == name), None)

    def variable_with_sources(self, name: str) -> list[Manifest] | None:
        """Returns the server's `env` entry, preceded by those that its `$(NAME)`s refer to.

        Returns None if one of them is missing.
        """
        wanted, found = {name}, []
        for entry in reversed(self.server.get("env", ())):
            if entry["name"] in wanted:
                wanted.remove(entry["name"])
                wanted.update(_references(entry))
                found.append(entry)
        return None if wanted else found[::-1]

    def changed_variables(self) -> list[tuple[TextInput, TextInput]]:
        """Returns the old and the new value of each variable that a patch has changed."""
        now = {each["name"]: literal_variables(each) for each in self.containers}
        return [
            (old, new)
            for container in self.unpatched.containers
            for name, old in literal_variables(container).items()
            if (new := now.get(container["name"], {}).get(name, old)) != old
        ]

    def problem(self, cause: str) -> InvalidSetting:
        """Returns an error about this pod's patch."""
        return InvalidSetting(self.place, cause)


def containers_of(template: Manifest) -> list[Manifest]:
    """Returns a pod template's containers, followed by its init containers."""
    return [*template["spec"]["containers"], *template["spec"].get("initContainers", ())]


def literal_variables(container: Manifest) -> dict[str, TextInput]:
    """Returns the values in a container's `env` by name, without those that use `valueFrom`."""
    env = container.get("env", ())
    return {each["name"]: each["value"] for each in env if each.get("value") is not None}


def _references(entry: Manifest) -> Iterator[str]:
    if isinstance(value := entry.get("value"), str):
        yield from _REFERENCE.findall(value.replace("$$", ""))
