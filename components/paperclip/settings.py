"""Paperclip's settings."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from ..application import ApplicationSettings
from ..core.image_names import ImageName
from ..core.outputs import TextInput
from ..core.problems import InvalidSetting, KeyPath, refuse
from ..core.receipts import Receipt
from ..core.scalars import Hostname, Image, Url, check_network
from ..core.settings import OrOutput
from ..default_images import DEFAULT_IMAGES
from ..postgres import PostgresSettings
from ..scheduling import Resources
from ..secret_references import (
    GENERATED,
    IssuedSecret,
    SecretLocation,
    SecretSource,
    with_value_matching,
)
from ..service import ServiceSettings
from ..service_account import ServiceAccountSettings
from ..shell import ShellSettings
from ..volume import VolumeSettings
from .litellm_agents import KEY, LitellmAgents
from .uploads import UploadStorage
from .webhooks import PublicWebhooks

_NAMED_RANGES = ("loopback", "linklocal", "uniquelocal")
SIGN_UP_VARIABLE = "PAPERCLIP_AUTH_DISABLE_SIGN_UP"
# The three forms of 32 bytes that Paperclip takes: hex, base64 and plain characters.
_MASTER_KEY = r"[0-9A-Fa-f]{64}|[-_+/A-Za-z0-9]{43}=?|[!-~]{32}"


def _check_proxy(value: str) -> str:
    """Refuses a trusted proxy that would make Paperclip exit at start."""
    if value not in _NAMED_RANGES:
        try:
            check_network(value)
        except ValueError:
            expected = f"an address, a network or one of {', '.join(_NAMED_RANGES)}"
            raise ValueError(f"expected {expected}") from None
    return value


def _check_origin(url: str) -> str:
    if urlsplit(url).path not in ("", "/"):
        raise ValueError("expected a scheme, a host and at most a port: Paperclip serves at /")
    return url.removesuffix("/")


class PaperclipSettings(ApplicationSettings):
    """The settings of Paperclip. Each has a default."""

    reserved_variables: ClassVar[dict[str, str]] = {
        "DATABASE_URL": "follows from database",
        "PORT": "is fixed",
        "HOST": "is fixed",
        "PAPERCLIP_HOME": "is fixed, so that state stays on the volume",
        "PAPERCLIP_PUBLIC_URL": "follows from route or publicUrl",
        "PAPERCLIP_ALLOWED_HOSTNAMES": "is derived; add hosts with allowedHosts",
        "TRUST_PROXY": "follows from trustProxy",
    }
    reserved_secrets = (
        "auth",
        "backup",
        "llm-key",
        "master-key",
        "db-postgresql",
        "shell-alerts",
        "shell-ssh-keys",
        "uploads",
    )

    image: OrOutput[Image] = DEFAULT_IMAGES["paperclip"]
    """The server's image. A new release migrates the database when it starts."""
    service: ServiceSettings = ServiceSettings()
    """How the web UI's Service, `paperclip-lb`, is exposed."""
    public_url: OrOutput[Annotated[Url, AfterValidator(_check_origin)]] | None = None
    """The URL that browsers use. Defaults to the route's, else the Service's address, else
    localhost."""
    allowed_hosts: tuple[OrOutput[Hostname], ...] = ()
    """More hosts that Paperclip answers for. It always answers for the public URL's and the route's
    host, and for the Service's address and cluster names. Any other host gets 403."""
    allow_pod_address: bool | None = None
    """Whether Paperclip also answers for its pod's own address, which a load balancer's health
    check sends as the host. Defaults to true for an Ingress or a Gateway with `tlsTermination:
    loadBalancer`."""
    public_webhooks: PublicWebhooks | None = None
    """Lets webhooks skip the route's sign-on middleware. Needs `routing.traefik.signOn`."""
    trust_proxy: tuple[Annotated[str, AfterValidator(_check_proxy)], ...] = Field(
        default=("loopback",), min_length=1
    )
    """The proxies whose `X-Forwarded-*` headers are trusted. Behind a route, add the cluster's pod
    network, or the subnets of a load balancer that calls the pod itself."""
    sign_up: Literal["open", "closed"] | None = None
    """Whether anyone who reaches Paperclip may create an account. Unset, it is open. When it is
    closed, `stackctl bootstrap-admin` makes the first account."""
    service_account: ServiceAccountSettings | None = None
    """Runs the server as the ServiceAccount `paperclip`, whose cloud role can stand in for the
    uploads' static keys. Every agent can use that role."""
    auth_secret: SecretSource = GENERATED
    """The secret that signs logins and agents' tokens. In an existing Secret it is read from the
    key `BETTER_AUTH_SECRET`."""
    master_key: IssuedSecret | None = None
    """The key, of 64 hex digits, that encrypts the secrets that Paperclip stores. It cannot be
    changed later. Without it, Paperclip keeps a key of its own on the volume. In an existing Secret
    it is read from the key `master-key`."""
    database: PostgresSettings = PostgresSettings()
    """The database, which must be PostgreSQL 15 or newer."""
    database_wait_seconds: int = Field(default=300, ge=1, le=3600)
    """How long a starting pod waits for the database before it fails and tries again."""
    volume: VolumeSettings = VolumeSettings(size="10Gi")
    """The volume at `/paperclip`, which holds keys, uploads, workspaces and run logs."""
    uploads: UploadStorage | None = None
    """Keeps uploads in a bucket, which backups do not cover. Earlier uploads are not moved."""
    resources: Resources = Resources.of(("250m", "512Mi"), (None, "12Gi"))
    """The server's CPU and memory, which all its agents share. Limits of 1Gi and 2Gi both proved
    too small."""
    grace_seconds: int = Field(default=120, ge=1, le=3600)
    """How long the pod may take to stop. Paperclip ends running agents one by one, each within
    about 20 seconds."""
    shell: ShellSettings | None = None
    """Adds an SSH sidecar that shares `/paperclip`."""
    litellm_agents: LitellmAgents | None = None
    """Sets up opencode and hermes agents on LiteLLM's models. Needs `litellmUrl`."""
    rolled_back: Receipt | None = None
    """When `stackctl rollback` last ran. It writes this, so that `diff` passes the older image."""

    def seen_by_agents(self) -> Iterator[tuple[KeyPath, SecretLocation]]:
        yield from super().seen_by_agents()
        if self.litellm_agents:
            yield ("litellmAgents", "key"), self.litellm_agents.key.origin(KEY)
        if self.uploads:
            for name, source in self.uploads.credentials.items():
                yield ("uploads", to_camel(name.removeprefix("AWS_").lower())), source.origin(name)

    def cloud_identity(self) -> ServiceAccountSettings | None:
        return self.service_account

    @field_validator("master_key")
    @classmethod
    def _master_key_is_usable(cls, key: IssuedSecret | None) -> IssuedSecret | None:
        # Paperclip starts with any key, and fails only when someone saves a secret.
        return with_value_matching(
            key, _MASTER_KEY, "64 hex digits, as `openssl rand -hex 32` gives"
        )

    @model_validator(mode="after")
    def _uploads_can_sign_in(self) -> Self:
        if self.uploads and not (self.uploads.credentials or self.service_account):
            cause = "set accessKeyId and secretAccessKey, or give Paperclip a serviceAccount"
            refuse([InvalidSetting(("uploads",), cause)])
        return self

    @model_validator(mode="after")
    def _database_url_has_its_name(self) -> Self:
        external = self.database.external
        if "db-url" in self.secrets and external and not external.source().existing:
            refuse([InvalidSetting(("secrets",), "the name db-url is taken by the database's URL")])
        return self

    @model_validator(mode="after")
    def _sign_up_is_set_once(self) -> Self:
        if self.sign_up and SIGN_UP_VARIABLE in self.env:
            refuse([InvalidSetting(("env", SIGN_UP_VARIABLE), "follows from signUp")])
        return self

    @field_validator("database")
    @classmethod
    def _database_is_recent(cls, database: PostgresSettings) -> PostgresSettings:
        if cause := unfit_database(database.image):
            refuse([InvalidSetting(("image",), cause)])
        return database

    @model_validator(mode="after")
    def _load_balancer_has_a_name(self) -> Self:
        named = self.service.address or self.public_url or self.allowed_hosts or self.route
        if self.service.is_load_balancer and not named:
            raise ValueError(
                "Paperclip would answer 403 at a LoadBalancer address that it was not told about: "
                "set service.address, publicUrl or allowedHosts"
            )
        return self


def unfit_database(image: TextInput | None) -> str | None:
    """Returns why Paperclip cannot use this image of PostgreSQL, if its tag shows a reason."""
    major = ImageName.of(image).postgres_major
    if major and major < 15:
        return f"Paperclip's migrations need PostgreSQL 15 or newer, and this is {major}"
    return None
