"""The External Secrets store that `{store: KEY}` references read from."""

from typing import Any, Literal, Self

import pulumi
from pydantic import model_validator

from .component import Component, shared_by_cluster
from .core.manifests import Manifest, manifest
from .core.scalars import DataKey, KubernetesName, Label, Url
from .core.settings import OrOutput, Settings
from .site import Site, SiteStore

EXTERNAL_SECRETS_API = "external-secrets.io/v1"


class InfisicalCredentials(Settings):
    """The existing Secret with which External Secrets signs in to Infisical."""

    secret: OrOutput[KubernetesName]
    """An existing Secret with a machine identity's universal-auth credentials."""
    namespace: Label
    """That Secret's namespace."""
    client_id_key: DataKey = "clientId"
    """The key in that Secret that holds the client id."""
    client_secret_key: DataKey = "clientSecret"
    """The key in that Secret that holds the client secret."""


class Infisical(Settings):
    """The Infisical project and environment that a store reads from."""

    host_api: OrOutput[Url] = "https://app.infisical.com/api"
    """The URL of Infisical's API."""
    project: str
    """The project's slug."""
    environment: str
    """The environment's slug."""
    path: str = "/"
    """The folder that keys are read from."""
    credentials: InfisicalCredentials
    """How External Secrets signs in."""


class SecretStoreSettings(Settings):
    """An External Secrets store: one to create, or one that exists already."""

    name: KubernetesName
    """The store's name. With neither `infisical` nor `provider`, it must exist already."""
    kind: Literal["ClusterSecretStore", "SecretStore"] = "ClusterSecretStore"
    """The store's kind. A `SecretStore` must exist already, in each application's namespace."""
    manage: bool = True
    """Whether the store is created. Set it to false if something else owns the store."""
    infisical: Infisical | None = None
    """Creates a store backed by Infisical."""
    provider: dict[str, dict[str, Any]] | None = None
    """Creates a store with this `spec.provider`, passed through as written."""

    @property
    def is_managed(self) -> bool:
        """Whether the store is created here."""
        return self.manage and bool(self.infisical or self.provider)

    @model_validator(mode="after")
    def _has_one_provider(self) -> Self:
        if self.provider is not None and (self.infisical or len(self.provider) != 1):
            raise ValueError("a store has one provider: set infisical, or one key under provider")
        if self.is_managed and self.kind == "SecretStore":
            raise ValueError("only a ClusterSecretStore is created here; set manage: false")
        return self


class SecretStore(Component, SiteStore):
    """A ClusterSecretStore, or a reference to an existing store, for `site.secret_store`.

    Example:
        site = Site(secret_store=SecretStore("store", SecretStoreSettings(name="vault")))
        settings = PaperclipSettings(auth_secret=SecretSource(store="PAPERCLIP_AUTH_SECRET"))
        Paperclip("paperclip", settings, site=site)
    """

    def __init__(
        self,
        name: str,
        settings: SecretStoreSettings,
        *,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("SecretStore", name, site, opts)
        settings = settings.with_checked_outputs(name)
        self.reference = {"name": settings.name, "kind": settings.kind}
        if settings.is_managed:
            provider = _infisical(settings.infisical) if settings.infisical else settings.provider
            self.declare(
                manifest(
                    EXTERNAL_SECRETS_API, settings.kind, settings.name, spec={"provider": provider}
                ),
                opts=shared_by_cluster(),
                scoped=settings.name != name,
            )
        self.name_output = self.once_deployed(settings.name)
        self.register_outputs(self.reference)


def _infisical(settings: Infisical) -> Manifest:
    credentials = settings.credentials
    secret = {"name": credentials.secret, "namespace": credentials.namespace}
    return {
        "infisical": {
            "hostAPI": settings.host_api,
            "auth": {
                "universalAuthCredentials": {
                    "clientId": {**secret, "key": credentials.client_id_key},
                    "clientSecret": {**secret, "key": credentials.client_secret_key},
                }
            },
            "secretsScope": {
                "projectSlug": settings.project,
                "environmentSlug": settings.environment,
                "secretsPath": settings.path,
            },
        }
    }
