from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from ..core.scalars import Image, KubernetesName, Port, StoreKey, TextPattern
from ..core.settings import OrOutput, Settings
from ..scheduling import Resources
from ..secret_references import IssuedSecret, SecretReference
from ..service import ServiceSettings
from ..volume import VolumeSettings

MAX_MOSH_PORTS = 64

Tool = Annotated[
    str, TextPattern(r"[@A-Za-z0-9][-+@:/=.\[\]A-Za-z0-9_]*", "a package, such as ruff or node@20")
]
Model = Annotated[str, TextPattern(r"[A-Za-z0-9][-:/.A-Za-z0-9_]*", "a LiteLLM model alias")]
PublicKey = Annotated[
    str,
    TextPattern(
        r"(?:ssh|ecdsa|sk)-[-a-z0-9@.]+ AAAA[A-Za-z0-9+/=]+(?: [^\r\n]*)?",
        "one line of a .pub file, such as `ssh-ed25519 AAAA... comment`",
    ),
    # A pasted file, or a YAML block, ends with a line break.
    BeforeValidator(lambda key: key.strip() if isinstance(key, str) else key),
]


class Tools(Settings):
    mise: tuple[Tool, ...] = ()
    """Runtimes, such as `node@20`."""
    npm_global: tuple[Tool, ...] = ()
    """npm packages."""
    pipx: tuple[Tool, ...] = ()
    """Python programs."""
    cargo: tuple[Tool, ...] = ()
    """Rust programs."""

    def sections(self) -> dict[str, list[str]]:
        """Under the names that the image's reconciler reads."""
        return {name.replace("_", "-"): list(getattr(self, name)) for name in Tools.model_fields}


class Inventory(Tools):
    removed: Tools = Tools()
    """Tools to uninstall. Merely deleting an entry uninstalls nothing."""

    @model_validator(mode="after")
    def _is_not_contradictory(self) -> Self:
        for name in Tools.model_fields:
            if both := sorted(set(getattr(self, name)) & set(getattr(self.removed, name))):
                raise ValueError(f"{to_camel(name)} both installs and removes {', '.join(both)}")
        return self


class SshKeys(SecretReference):
    """The image reads the keys once, at start."""

    authorized: tuple[PublicKey, ...] = ()
    """Public keys. A change restarts the pod."""
    store: OrOutput[StoreKey] | None = None
    """A key in the secret store that holds an `authorized_keys` file."""
    existing: OrOutput[KubernetesName] | None = None
    """A Secret with the key `authorized_keys`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("authorized", "store", "existing")
        return self


class MoshPorts(Settings):
    first: Port = 60000
    """The first UDP port. Each session takes one."""
    count: int = Field(default=16, ge=0, le=MAX_MOSH_PORTS)
    """How many ports. Zero turns mosh off."""

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.count)

    @model_validator(mode="after")
    def _are_usable(self) -> Self:
        if self.first < 1024 or self.first + self.count > 65536:
            raise ValueError("the ports must lie between 1024 and 65535")
        return self


class Alerts(Settings):
    telegram_token: IssuedSecret
    """The bot's token."""
    telegram_chat: IssuedSecret
    """The chat's id."""


class LocalModels(Settings):
    model: Model
    """The LiteLLM alias that `claude-local` uses. `RUFLO_LOCAL_MODEL` overrides it."""
    small_model: Model | None = None
    """The alias for quick tasks. Defaults to `model`. `RUFLO_LOCAL_SMALL_MODEL` overrides it."""


class ShellSettings(Settings):
    image: OrOutput[Image] | None = None
    """Defaults to the application's shell image. It must start s6-overlay, and run on amd64."""
    service: ServiceSettings = ServiceSettings()
    """Where SSH and mosh are reached."""
    ssh_keys: SshKeys | None = None
    """Who may log in. With none, only `kubectl exec` gets in."""
    mosh: MoshPorts = MoshPorts()
    """One range gives the container's ports and the Service's."""
    home: VolumeSettings = VolumeSettings(size="10Gi")
    """`/home/agent`: tools, logins and host keys."""
    resources: Resources = Resources.of(("500m", "1Gi"), ("2", "4Gi"))
    """For the shell's container."""
    inventory: Inventory = Inventory()
    """Tools that are installed at start, and by the image's reconcile command."""
    alerts: Alerts | None = None
    """Reports failed installs to Telegram."""
    claude_local: LocalModels | None = None
    """Adds `claude-local`, which points Claude Code at LiteLLM. Needs `litellmUrl`. Ruflo's shell
    has the key; in Paperclip's, export `OPENAI_API_KEY` first."""
    startup_minutes: int = Field(default=30, ge=1, le=240)
    """How long a start may take. On an empty home, every tool is installed before sshd listens."""
