"""opencode and hermes agents that get their models from LiteLLM."""

import json
from typing import Annotated

import yaml
from pydantic import AfterValidator, Field

from ..application import APPLICATION_UID
from ..core.manifests import Manifest, script, variables
from ..core.outputs import TextInput, concat, derive
from ..core.scalars import Image, TextPattern
from ..core.settings import OrOutput, Settings
from ..default_images import DEFAULT_IMAGES
from ..pod import unprivileged
from ..secret_references import IssuedSecret
from ..shell.settings import Model

HOME = "/paperclip"
KEY = "LITELLM_API_KEY"
INIT_CONTAINER = "hermes-init"
HERMES_COMMAND = f"{HOME}/agent-bin/bin/hermes"
HERMES_FOLDER, OPENCODE_FOLDER = "/etc/paperclip/hermes-template", "/etc/paperclip/opencode"
INSTALLED = ("agent-bin/bin/hermes", "agent-bin/hermes-releases")
"""The paths on the volume that the init container installs again, so that backups leave them
out."""
CLOUD_PREFIXES = (
    *("claude", "gpt-4", "gpt-5", "o1-", "o3-", "o4-"),
    *("hermes-", "glm-", "moonshot", "kimi", "minimax"),
)
"""Paperclip sends a hermes model whose name starts with one of these to a cloud provider."""
# The adapter puts Paperclip's skills here, whatever HERMES_HOME says.
_HERMES_HOME = f"{HOME}/.hermes"


def _check_stays_on_litellm(alias: str) -> str:
    for prefix in CLOUD_PREFIXES:
        if alias.lower().rpartition("/")[2].startswith(prefix):
            raise ValueError(
                f"Paperclip takes a hermes model that starts with {prefix} for a cloud provider's, "
                "and would bypass LiteLLM: give it another alias in LiteLLM"
            )
    return alias


class LitellmAgents(Settings):
    """Sets up opencode and hermes agents that get their models from LiteLLM."""

    key: IssuedSecret
    """A LiteLLM virtual key, which agents can read. Paperclip starts without it. In an existing
    Secret it is read from the key `LITELLM_API_KEY`."""
    opencode_models: tuple[Model, ...] = Field(min_length=1)
    """The LiteLLM aliases that opencode offers. The first is the default for a new agent."""
    hermes_model: Annotated[Model, AfterValidator(_check_stays_on_litellm)]
    """The LiteLLM alias for hermes. It may not start like a cloud model's name."""
    hermes_version: Annotated[
        str, TextPattern(r"[0-9]+(?:\.[0-9]+){2}", "a version, such as 0.19.0")
    ] = "0.19.0"
    """The release of the Python package `hermes-agent` that is installed on the volume."""
    install_image: OrOutput[Image] = DEFAULT_IMAGES["uv"]
    """The image that installs hermes. It needs uv, a shell, GNU coreutils and glibc."""
    install_seconds: int = Field(default=300, ge=1, le=3600)
    """How long installing hermes may take before Paperclip starts without it."""

    def hires(self) -> dict[str, Manifest]:
        """Returns, for each of the two agents, the body for Paperclip's API to hire it, less a
        name."""
        hermes = {
            "model": self.hermes_model,
            "hermesCommand": HERMES_COMMAND,
            # Paperclip can store a wrong session id, which then fails every later run.
            "persistSession": False,
        }
        configs = {"opencode": {"model": self._opencode_model}, "hermes": hermes}
        return {
            name: {"adapterType": f"{name}_local", "adapterConfig": config}
            for name, config in configs.items()
        }

    def variables(self, litellm_url: TextInput) -> dict[str, TextInput]:
        """Returns the server's variables that point both agents at their configuration."""
        return {
            # Not XDG_CONFIG_HOME, which would move every other tool's config to a read-only place.
            "OPENCODE_CONFIG": f"{OPENCODE_FOLDER}/opencode.json",
            "HERMES_HOME": _HERMES_HOME,
            "OLLAMA_BASE_URL": concat(litellm_url, "/v1"),
        }

    def opencode_files(self, litellm_url: TextInput) -> dict[str, TextInput]:
        """Returns opencode's configuration, by file name."""
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": concat(litellm_url, "/v1"), "apiKey": f"{{env:{KEY}}}"},
            "models": {alias: {} for alias in self.opencode_models},
        }
        config = {
            # opencode would otherwise try to write this line into the file.
            "$schema": "https://opencode.ai/config.json",
            "autoupdate": False,
            "share": "disabled",
            "model": self._opencode_model,
            "provider": {"litellm": provider},
        }
        return {"opencode.json": derive(lambda known: json.dumps(known, indent=2) + "\n", config)}

    def hermes_files(self) -> dict[str, str]:
        """Returns hermes's configuration and its install script, by file name."""
        # This provider speaks OpenAI's API to OLLAMA_BASE_URL, with OLLAMA_API_KEY.
        config = {"model": {"default": self.hermes_model, "provider": "ollama-cloud"}}
        return {"config.yaml": yaml.safe_dump(config), "init.sh": script("hermes-init.sh")}

    def init_container(self, *mounts: Manifest) -> Manifest:
        """Returns the init container that installs hermes on the volume."""
        env = {
            "AGENT_BIN": f"{HOME}/agent-bin",
            "HERMES_HOME": _HERMES_HOME,
            "HERMES_VERSION": self.hermes_version,
            "INSTALL_SECONDS": str(self.install_seconds),
        }
        return {
            "name": INIT_CONTAINER,
            "image": self.install_image,
            "command": ["sh", f"{HERMES_FOLDER}/init.sh"],
            "env": variables(env),
            "volumeMounts": list(mounts),
            # No limit: a kill here would keep Paperclip from starting.
            "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}},
            "securityContext": unprivileged(APPLICATION_UID),
        }

    @property
    def _opencode_model(self) -> str:
        return f"litellm/{self.opencode_models[0]}"
