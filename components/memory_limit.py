"""Tells a container's processes its memory limit, so that they can explain an exit status of
137."""

from .core.manifests import Manifest
from .core.outputs import replaced

# The name avoids `PAPERCLIP_*`, since Paperclip hides such variables from its agents.
MEMORY_LIMIT = "AGENT_MEMORY_LIMIT_MIB"
# Agents that use ACP, as Claude does by default, inherit only a short list of names and `LC_*`.
MEMORY_LIMIT_FOR_ACP = f"LC_{MEMORY_LIMIT}"


def limit_variable(name: str = MEMORY_LIMIT) -> Manifest:
    """Returns the `env` entry with the limit in MiB. The kubelet fills it in, so it follows
    patches."""
    source = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}
    return {"name": name, "valueFrom": source}


def without_false_limits(deployment: Manifest) -> Manifest:
    """Returns a copy of the Deployment without that variable in containers that have no limit.

    The kubelet would fill in the node's memory there.
    """
    ours = [limit_variable(), limit_variable(MEMORY_LIMIT_FOR_ACP)]
    deployment = replaced(deployment, {})
    for container in deployment["spec"].get("template", {}).get("spec", {}).get("containers", []):
        if "env" in container and "memory" not in container.get("resources", {}).get("limits", {}):
            container["env"] = [each for each in container["env"] if each not in ours]
    return deployment
