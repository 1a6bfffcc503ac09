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
    """The `pulumi` on a search path, or else the cache's, installed first if need be."""
    found = shutil.which("pulumi", path=search_path)
    return Path(found).absolute() if found else ensure(PULUMI) / "pulumi"


def find_provider() -> Path:
    """The provider that the user names, or else the cache's, installed first if need be."""
    if not (named := os.environ.get(OWN_PROVIDER)):
        return ensure(KUBERNETES_PROVIDER) / _PROVIDER
    if not (Path(named).is_file() and os.access(named, os.X_OK)):
        raise BadInput(f"{OWN_PROVIDER} names {named}, which is not an executable file")
    return Path(named).absolute()


def link_provider(pulumi_home: Path) -> None:
    """Offer the Kubernetes provider to the engine that uses this home."""
    plugin = pulumi_home / "plugins" / f"resource-kubernetes-v{PROVIDER_VERSION}"
    plugin.mkdir(parents=True)
    (plugin / _PROVIDER).symlink_to(find_provider())
