"""A sandbox's folder, and the environment that points programs at it and at nothing else."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

# Any of these could send a program to a real cluster, backend or account.
AMBIENT_PREFIXES = ("PULUMI_", "KUBE", "HELM_KUBE")
MARKER = ".agent-stack-sandbox"


def path_without_sandboxes(search_path: str) -> str:
    """Returns a PATH without any sandbox's `bin` folder."""
    folders = search_path.split(os.pathsep)
    return os.pathsep.join(f for f in folders if not os.access(Path(f).parent / MARKER, os.F_OK))


def write_atomically(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Writes a file so that another process reads either the old content or all of the new."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    Path(draft).chmod(mode)
    Path(draft).replace(path)


class Sandbox:
    """The paths in one sandbox's folder. The sandbox need not be running."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.marker = root / MARKER
        self.logs = root / "logs"
        self.bin = root / "bin"
        self.data = root / "data"
        """The folder of the cluster's and Pulumi's state, which are discarded together."""
        self.kubeconfig = self.data / "kubeconfig"
        self.certificate = self.data / "certificates" / "apiserver.crt"
        """The API server's certificate, which the kubelet stand-in uses too."""
        self.key = self.certificate.with_suffix(".key")
        self.runs_applications = self.data / "runs-applications"
        """A file that exists if the sandbox was started with `--applications`."""
        self.volumes = self.data / "volumes"
        """The folder with a subfolder for each PersistentVolume that a process has used."""
        self.urls = self.data / "urls"
        """The file that lists the URL of each ready Paperclip, one on each line."""
        self.pulumi_home = self.data / "pulumi-home"
        self.backend = self.data / "pulumi-state"
        self.passphrase = self.data / "passphrase"
        self.process_table = self.data / "processes.json"
        self.standins_ready = self.data / "standins-ready"
        self.ready = self.data / "ready"
        """A file that exists once start-up has finished."""

    @classmethod
    def of_project(cls, project: Path) -> "Sandbox":
        """Returns the sandbox in AGENT_STACK_SANDBOX, or else in the project's `.sandbox`."""
        return cls(Path(os.environ.get("AGENT_STACK_SANDBOX") or project / ".sandbox").resolve())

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
