"""opencode and hermes agents that get their models from LiteLLM."""

import json
from typing import Annotated

import yaml
from pydantic import AfterValidator, Field

from ..application import APPLICATION_UID
from ..core.manifests import Manifest, script, variables
from ..core.outputs import (
    TextInput,
    concat,
    derive,
)
from ..core.scalars import Image, TextPattern
from ..core.settings import OrOutput, Settings
from ..pod import unprivileged
from ..secret_references import IssuedSecret
from ..shell.settings import Model

HOME = "/paperclip"
KEY = "LITELLM_API_KEY"
INIT_CONTAINER = "hermes-init"
HERMES_COMMAND = f"{HOME}/agent-bin/bin/hermes"
HERMES_FOLDER, OPENCODE_FOLDER = "/etc/paperclip/hermes-template", "/etc/paperclip/opencode"
INSTALLED = ("agent-bin/bin/hermes", "agent-bin/hermes-releases")
"""On the volume. The init container puts these back, so backups leave them out."""
CLOUD_PREFIXES = (
    *("claude", "gpt-4", "gpt-5", "o1-", "o3-", "o4-"),
    *("hermes-", "glm-", "moonshot", "kimi", "minimax"),
)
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
    key: IssuedSecret
    """A LiteLLM virtual key, which agents can read. Paperclip starts without it. Its usual key is
    `LITELLM_API_KEY`."""
    opencode_models: tuple[Model, ...] = Field(min_length=1)
    """The LiteLLM aliases that opencode offers. The first is the one to hire with."""
    hermes_model: Annotated[Model, AfterValidator(_check_stays_on_litellm)]
    """The LiteLLM alias for hermes. It may not start like a cloud model's name."""
    hermes_version: Annotated[
        str, TextPattern(r"[0-9]+(?:\.[0-9]+){2}", "a version, such as 0.19.0")
    ] = "0.19.0"
    """The release of the Python package `hermes-agent` that is installed on the volume."""
    install_image: OrOutput[Image] = "ghcr.io/astral-sh/uv:0.13.7-trixie-slim"
    """Installs hermes. It needs uv, a shell, GNU coreutils and glibc."""
    install_seconds: int = Field(default=300, ge=1, le=3600)
    """How long the install may take before Paperclip starts without it."""

    def hires(self) -> dict[str, Manifest]:
        """What Paperclip's API takes to hire each agent, beside a name."""
        hermes = {
            "model": self.hermes_model,
            "hermesCommand": HERMES_COMMAND,
            # A session's id that is stored wrongly fails every later heartbeat.
            "persistSession": False,
        }
        configs = {"opencode": {"model": self._opencode_model}, "hermes": hermes}
        return {
            name: {"adapterType": f"{name}_local", "adapterConfig": config}
            for name, config in configs.items()
        }

    def variables(self, litellm_url: TextInput) -> dict[str, TextInput]:
        return {
            # Not XDG_CONFIG_HOME, which would move every other tool's config to a read-only place.
            "OPENCODE_CONFIG": f"{OPENCODE_FOLDER}/opencode.json",
            "HERMES_HOME": _HERMES_HOME,
            "OLLAMA_BASE_URL": concat(litellm_url, "/v1"),
        }

    def opencode_files(self, litellm_url: TextInput) -> dict[str, TextInput]:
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
        # This provider speaks OpenAI's API to OLLAMA_BASE_URL, with OLLAMA_API_KEY.
        config = {"model": {"default": self.hermes_model, "provider": "ollama-cloud"}}
        return {"config.yaml": yaml.safe_dump(config), "init.sh": script("hermes-init.sh")}

    def init_container(self, *mounts: Manifest) -> Manifest:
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
