"""A sandbox's folder, and the environment that points programs at it and at nothing else."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# Any of these could send a program to a real cluster, backend or account.
AMBIENT_PREFIXES = ("PULUMI_", "KUBE", "HELM_KUBE")
MARKER = ".agent-stack-sandbox"


def path_without_sandboxes(search_path: str) -> str:
    """Returns a PATH without any sandbox's `bin` folder."""
    folders = search_path.split(os.pathsep)
    return os.pathsep.join(f for f in folders if not os.access(Path(f).parent / MARKER, os.F_OK))


@dataclass(frozen=True)
class Sandbox:
    """The paths in one sandbox's folder. The sandbox need not be running."""

    root: Path

    @classmethod
    def of_project(cls, project: Path) -> "Sandbox":
        """Returns the sandbox in AGENT_STACK_SANDBOX, or else in the project's `.sandbox`."""
        return cls(Path(os.environ.get("AGENT_STACK_SANDBOX") or project / ".sandbox").resolve())

    @property
    def marker(self) -> Path:
        return self.root / MARKER

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def bin(self) -> Path:
        return self.root / "bin"

    @property
    def data(self) -> Path:
        """The folder of the cluster's and Pulumi's state, which are discarded together."""
        return self.root / "data"

    @property
    def kubeconfig(self) -> Path:
        return self.data / "kubeconfig"

    @property
    def certificate(self) -> Path:
        """The API server's certificate, which the kubelet stand-in uses too."""
        return self.data / "certificates" / "apiserver.crt"

    @property
    def key(self) -> Path:
        return self.certificate.with_suffix(".key")

    @property
    def runs_applications(self) -> Path:
        """A file that exists if the sandbox was started with `--applications`."""
        return self.data / "runs-applications"

    @property
    def volumes(self) -> Path:
        """The folder with a subfolder for each PersistentVolume that a process has used."""
        return self.data / "volumes"

    @property
    def urls(self) -> Path:
        """The file that lists the URL of each ready Paperclip, one on each line."""
        return self.data / "urls"

    @property
    def pulumi_home(self) -> Path:
        return self.data / "pulumi-home"

    @property
    def backend(self) -> Path:
        return self.data / "pulumi-state"

    @property
    def passphrase(self) -> Path:
        return self.data / "passphrase"

    @property
    def process_table(self) -> Path:
        return self.data / "processes.json"

    @property
    def standins_ready(self) -> Path:
        return self.data / "standins-ready"

    @property
    def ready(self) -> Path:
        """A file that exists once start-up has finished."""
        return self.data / "ready"

    def variables(self, search_path: str) -> dict[str, str]:
        """Returns the environment variables that point `pulumi` and `kubectl` at this sandbox."""
        return {
            "PATH": f"{self.bin}{os.pathsep}{path_without_sandboxes(search_path)}",
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.data / "kubectl-cache"),
            "PULUMI_HOME": str(self.pulumi_home),
            "PULUMI_BACKEND_URL": self.backend.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE_FILE": str(self.passphrase),
            "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER": "true",
            "PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AGENT_STACK_SANDBOX": str(self.root),
        }

    def environment(self, ambient: Mapping[str, str]) -> dict[str, str]:
        """Returns a copy of an environment that leads to this sandbox and to no real cluster."""
        kept = {k: v for k, v in ambient.items() if not k.startswith(AMBIENT_PREFIXES)}
        return kept | self.variables(ambient.get("PATH", os.defpath))
