"""Lines to paste into a shell, always with the stack's own name and context."""

import math
import shlex
from dataclasses import dataclass

from agent_stack.policies.kube.fields import Manifest

from ..project.rendering import Rendering
from ..terminal import printable
from .cluster import kubectl_line

_MEBIBYTE = 2**20


def note(text: str) -> str:
    return f"# {printable(text)}"


def steps(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def amount(size: float) -> str:
    """Rounded up, as a stack file would have it."""
    mebibytes = math.ceil(size / _MEBIBYTE)
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


@dataclass(frozen=True)
class Fixes:
    rendering: Rendering

    def kubectl(self, *arguments: str) -> str:
        return kubectl_line(self.rendering.stack_file.context, *arguments)

    def on(self, obj: Manifest, verb: str, *options: str) -> str:
        """A kubectl command about one object."""
        metadata = obj["metadata"]
        scope = ["-n", metadata["namespace"]] if "namespace" in metadata else []
        target = f"{obj['kind'].lower()}/{metadata['name']}"
        return self.kubectl(*scope, *verb.split(), target, *options)

    def stackctl(self, *arguments: str) -> str:
        return shlex.join(["stackctl", *arguments, *self._stack("--config")])

    def deploy(self, *options: str) -> str:
        return self._pulumi("up", "--policy-pack", "policies", *options)

    def deploy_only(self, rendered: Manifest) -> str:
        """A first deploy of one object. Pulumi needs its provider and its parents named too."""
        by_urn = {each.urn: each for each in self.rendering.resources}
        chain = [self.rendering.resource_of(rendered)]
        while (parent := by_urn.get(chain[-1].parent)) and parent.parent:
            chain.append(parent)
        urns = filter(None, (chain[0].provider_urn, *(each.urn for each in reversed(chain))))
        return self.deploy(*(word for urn in urns for word in ("--target", urn)))

    def reclaim(self) -> str:
        """Frees the lock of a killed `up`, and puts what it made in the state."""
        export, load = (self._pulumi("stack", verb) for verb in ("export", "import"))
        return steps(
            self._pulumi("cancel", "--yes"),
            f"{export} | {self.stackctl('backend', 'reclaim')} | {load}",
            self._pulumi("refresh"),
        )

    def change(self, setting: str, value: object) -> str:
        key = f"{self.rendering.stack_file.project}:{setting}"
        return steps(self._pulumi("config", "set", "--path", key, str(value)), self.deploy())

    def undo_edit(self, rendered: Manifest) -> str:
        """Without force, the edit's field manager would conflict with Pulumi's."""
        urn = self.rendering.resource_of(rendered).urn or ""
        return steps(
            f"PULUMI_K8S_ENABLE_PATCH_FORCE=true {self.deploy('--refresh', '--target', urn)}",
            note("The provider's state records the force. A plain deploy takes it out again:"),
            self.deploy(),
        )

    def section(self, rendered: Manifest) -> str:
        """The part of the stack file that an object comes from, such as `paperclip.database`."""
        outermost, *inner = self.rendering.resource_of(rendered).components
        return outermost.lower() + (".database" if "Postgres" in inner else "")

    def _pulumi(self, *arguments: str) -> str:
        return shlex.join(["pulumi", *arguments, *self._stack("--config-file")])

    def _stack(self, file_option: str) -> list[str]:
        file = self.rendering.stack_file
        place = [] if file.is_in_usual_place else [file_option, str(file.path)]
        return ["--stack", file.name, *place]
