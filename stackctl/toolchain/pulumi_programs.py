"""The Pulumi engine and the Kubernetes provider that a sandbox uses."""

import os
import shutil
from pathlib import Path

from ..errors import BadInput
from .cache import ensure
from .tools import KUBERNETES_PROVIDER, PROVIDER_VERSION, PULUMI

OWN_PROVIDER = "AGENT_STACK_PROVIDER"
_PROVIDER = "pulumi-resource-kubernetes"


def find_pulumi(search_path: str) -> Path:
    """Returns the `pulumi` on the search path, or else the one in the tool cache."""
    found = shutil.which("pulumi", path=search_path)
    return Path(found).absolute() if found else ensure(PULUMI) / "pulumi"


def find_provider() -> Path:
    """Returns the provider that AGENT_STACK_PROVIDER names, or else the one in the tool cache."""
    if not (named := os.environ.get(OWN_PROVIDER)):
        return ensure(KUBERNETES_PROVIDER) / _PROVIDER
    if not (Path(named).is_file() and os.access(named, os.X_OK)):
        raise BadInput(f"{OWN_PROVIDER} names {named}, which is not an executable file")
    return Path(named).absolute()


def link_provider(pulumi_home: Path) -> None:
    """Installs the Kubernetes provider as a plugin in this PULUMI_HOME, by a symbolic link."""
    plugin = pulumi_home / "plugins" / f"resource-kubernetes-v{PROVIDER_VERSION}"
    plugin.mkdir(parents=True)
    (plugin / _PROVIDER).symlink_to(find_provider())
