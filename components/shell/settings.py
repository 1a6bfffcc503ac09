"""The settings of the SSH sidecar."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from ..core.scalars import Image, KubernetesName, Port, StoreKey, TextPattern
from ..core.secret_value import SecretInput
from ..core.settings import OrOutput, Settings
from ..scheduling import Resources
from ..secret_references import IssuedSecret, SecretReference, StoreProperty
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
    """Packages, by the package manager that handles them."""

    mise: tuple[Tool, ...] = ()
    """Runtimes for mise, such as `node@20`."""
    npm_global: tuple[Tool, ...] = ()
    """Packages for `npm install --global`."""
    pipx: tuple[Tool, ...] = ()
    """Python programs for pipx."""
    cargo: tuple[Tool, ...] = ()
    """Rust programs for cargo."""

    def sections(self) -> dict[str, list[str]]:
        """Returns the lists under the keys that the image reads in `inventory.yaml`."""
        return {name.replace("_", "-"): list(getattr(self, name)) for name in Tools.model_fields}


class Inventory(Tools):
    """The tools that the shell installs in its home volume, and those that it uninstalls."""

    removed: Tools = Tools()
    """The tools to uninstall. Merely deleting an entry from the other lists uninstalls nothing."""

    @model_validator(mode="after")
    def _is_not_contradictory(self) -> Self:
        for name in Tools.model_fields:
            if both := sorted(set(getattr(self, name)) & set(getattr(self.removed, name))):
                raise ValueError(f"{to_camel(name)} both installs and removes {', '.join(both)}")
        return self


class SshKeys(SecretReference):
    """The public keys that may log in, from exactly one source. The image reads them once, at
    start."""

    authorized: tuple[PublicKey, ...] = ()
    """The public keys themselves. A change restarts the pod."""
    store: OrOutput[StoreKey] | None = None
    """A key in the secret store that holds an `authorized_keys` file."""
    property: StoreProperty | None = None
    """The property that holds the file, if the store's key holds JSON."""
    value: SecretInput | None = None
    """An `authorized_keys` file, encrypted with `pulumi config set --secret --path`."""
    existing: OrOutput[KubernetesName] | None = None
    """An existing Secret with the key `authorized_keys`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("authorized", "store", "existing", "value")
        if self.property and not self.store:
            raise ValueError("property goes with store")
        return self


class MoshPorts(Settings):
    """The range of UDP ports for mosh. Each session takes one."""

    first: Port = 60000
    """The first port of the range."""
    count: int = Field(default=16, ge=0, le=MAX_MOSH_PORTS)
    """How many ports the range has. Zero turns mosh off."""

    @property
    def numbers(self) -> range:
        """Every port in the range."""
        return range(self.first, self.first + self.count)

    @model_validator(mode="after")
    def _are_usable(self) -> Self:
        if self.first < 1024 or self.first + self.count > 65536:
            raise ValueError("the ports must lie between 1024 and 65535")
        return self


class Alerts(Settings):
    """The Telegram chat that the shell reports failed installs to."""

    telegram_token: IssuedSecret
    """The bot's token. In an existing Secret it is read from the key
    `FRANK_C2_TELEGRAM_BOT_TOKEN`."""
    telegram_chat: IssuedSecret
    """The chat's id. In an existing Secret it is read from the key `FRANK_C2_TELEGRAM_CHAT_ID`."""


class LocalModels(Settings):
    """The LiteLLM models that the shell's `claude-local` command uses."""

    model: Model
    """The LiteLLM alias that `claude-local` uses. `RUFLO_LOCAL_MODEL` overrides it."""
    small_model: Model | None = None
    """The alias for quick tasks. Defaults to `model`. `RUFLO_LOCAL_SMALL_MODEL` overrides it."""


class ShellSettings(Settings):
    """The settings of the SSH sidecar. Each has a default."""

    image: OrOutput[Image] | None = None
    """The shell's image, which must start s6-overlay and run on amd64. The default depends on the
    application."""
    service: ServiceSettings = ServiceSettings()
    """How the Service for SSH and mosh is exposed."""
    ssh_keys: SshKeys | None = None
    """The public keys that may log in. With none, only `kubectl exec` gets in."""
    mosh: MoshPorts = MoshPorts()
    """The ports for mosh, on both the container and the Service."""
    home: VolumeSettings = VolumeSettings(size="10Gi")
    """The volume at `/home/agent`, which holds tools, logins and host keys."""
    resources: Resources = Resources.of(("500m", "1Gi"), ("2", "4Gi"))
    """The CPU and memory of the shell's container."""
    inventory: Inventory = Inventory()
    """The tools that are installed at start, and by the image's reconcile command."""
    alerts: Alerts | None = None
    """Reports failed installs to Telegram."""
    claude_local: LocalModels | None = None
    """Adds `claude-local`, which points Claude Code at LiteLLM. Needs `litellmUrl`. Ruflo's shell
    has the key; in Paperclip's, export `OPENAI_API_KEY` first."""
    startup_minutes: int = Field(default=30, ge=1, le=240)
    """How long a start may take. On an empty home, every tool is installed before sshd listens."""
