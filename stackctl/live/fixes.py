"""Builds the fixes that commands print: shell lines that name the stack or its kube context."""

import math
import shlex
from dataclasses import dataclass

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..project.config import is_encrypted
from ..project.rendering import Rendering
from ..project.stack_files import StackFile
from ..terminal import printable
from .applications import enclosing_components, is_database
from .cluster import kubectl_line

_MEBIBYTE = 2**20
# The type and the name that `deploy` gives the component of each section of a stack file.
_SECTIONS = {
    ("agent-stack:index:Paperclip", "paperclip"): "paperclip",
    ("agent-stack:index:Ruflo", "ruflo"): "ruflo",
    ("agent-stack:index:IpPool", "pool"): "ipPool",
    ("agent-stack:index:SecretStore", "store"): "secretStore",
}


def note(text: str) -> str:
    """Returns a shell comment, for a step that a person must take."""
    return f"# {printable(text)}"


def steps(*lines: str) -> str:
    """Joins the lines of a fix, and leaves out the empty ones."""
    return "\n".join(filter(None, lines))


def amount(size: float) -> str:
    """Writes a number of bytes as a Kubernetes quantity, rounded up to whole mebibytes."""
    mebibytes = math.ceil(size / _MEBIBYTE)
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def reads_settings(stack_file: StackFile) -> bool:
    """Returns whether the stack file holds agent-stack's settings, which require a kube context."""
    cluster = stack_file.settings.get("cluster")
    return isinstance(cluster, dict) and "context" in cluster


@dataclass(frozen=True)
class Fixes:
    """Each method returns text for the user to paste or follow. None of them runs anything."""

    rendering: Rendering

    def kubectl(self, *arguments: str) -> str:
        return kubectl_line(self.rendering.context, *arguments)

    def on(self, obj: Manifest, verb: str, *options: str) -> str:
        """Returns a kubectl command that acts on one object."""
        scope = ["-n", namespace_of(obj)] if namespace_of(obj) else []
        target = f"{obj['kind'].lower()}/{name_of(obj)}"
        return self.kubectl(*scope, *verb.split(), target, *options)

    def stackctl(self, *arguments: str) -> str:
        return shlex.join(["stackctl", *arguments, *self._stack("--config")])

    def deploy(self, *options: str) -> str:
        """Returns `pulumi up`, with the policy pack if the project has one."""
        folder = self.rendering.stack_file.project_folder
        has_pack = not folder or (folder / "policies/PulumiPolicy.yaml").is_file()
        return self._pulumi("up", *(("--policy-pack", "policies") if has_pack else ()), *options)

    def deploy_only(self, rendered: Manifest) -> str:
        """Returns a first deploy of one object, which must target its provider and parents too."""
        resource = self.rendering.resource_of(rendered)
        targets = (*enclosing_components(rendered, self.rendering), resource)
        urns = filter(None, (resource.provider_urn, *(each.urn for each in targets)))
        return self.deploy(*(word for urn in urns for word in ("--target", urn)))

    def reclaim(self) -> str:
        """Returns the steps that unlock the state after a killed `up`, and record what it made."""
        export, load = (self._pulumi("stack", verb) for verb in ("export", "import"))
        return steps(
            self._pulumi("cancel", "--yes"),
            f"{export} | {self.stackctl('backend', 'reclaim')} | {load}",
            self._pulumi("refresh"),
        )

    def change(self, rendered: Manifest, setting: str, value: object, meaning: str) -> str:
        """Returns the steps that set and deploy a setting within the object's section.

        For an object that has no section, they ask for `meaning` to be set in the program.
        """
        if not (section := self.section(rendered)):
            return steps(note(f"Set {meaning} to {value} in the program, then:"), self.deploy())
        key = f"{self.rendering.stack_file.project}:{section}.{setting}"
        return steps(self._pulumi("config", "set", "--path", key, str(value)), self.deploy())

    def undo_edit(self, rendered: Manifest) -> str:
        """Returns a forced deploy, since the field manager of a manual edit blocks a plain one."""
        urn = self.rendering.resource_of(rendered).urn or ""
        return steps(
            f"PULUMI_K8S_ENABLE_PATCH_FORCE=true {self.deploy('--refresh', '--target', urn)}",
            note("The provider's state records the force. A plain deploy takes it out again:"),
            self.deploy(),
        )

    def section(self, rendered: Manifest) -> str:
        """Returns the part of the stack file that sets an object, such as `paperclip.database`.

        It is empty for an object that a program declares in its own code.
        """
        outermost = enclosing_components(rendered, self.rendering)[:1]
        section = next((_SECTIONS.get((it.type, it.name), "") for it in outermost), "")
        if not (section and reads_settings(self.rendering.stack_file)):
            return ""
        return f"{section}.database" if is_database(rendered, self.rendering) else section

    def where(self, rendered: Manifest, setting: str = "") -> str:
        """Says where to change an object: "in the stack file (`setting`)" or "in the program"."""
        if not self.section(rendered):
            return "in the program"
        return f"in the stack file ({setting})" if setting else "in the stack file"

    def _pulumi(self, *arguments: str) -> str:
        file = self.rendering.stack_file
        command = shlex.join(["pulumi", *arguments, *self._stack("--config-file")])
        if file.is_in_usual_place or not (file.shared_files or is_encrypted(file.settings)):
            return command
        variables = (f"{name}={shlex.quote(it)}" for name, it in file.engine_variables.items())
        return " ".join([*variables, command])

    def _stack(self, file_option: str) -> list[str]:
        file = self.rendering.stack_file
        place = [] if file.is_in_usual_place else [file_option, str(file.path)]
        return ["--stack", file.full_name, *place]
