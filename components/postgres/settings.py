"""The settings of a PostgreSQL database."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from ..core.image_names import ImageName
from ..core.outputs import TextInput
from ..core.problems import InvalidSetting, refuse
from ..core.receipts import Receipt
from ..core.scalars import DataKey, Image, KubernetesName, StoreKey, TextPattern
from ..core.secret_value import SecretInput, SecretValue
from ..core.settings import OrOutput
from ..scheduling import Placement, Resources
from ..secret_references import (
    GENERATED,
    IssuedSecret,
    SecretReference,
    SecretSource,
    StoreProperty,
    with_value_matching,
)
from ..volume import VolumeSettings

SqlName = Annotated[
    str,
    TextPattern(
        r"(?!postgres$|pg_|template[01]$)[a-z_][a-z0-9_]{0,62}",
        "lower-case letters, digits and underscores, and not one of PostgreSQL's own names",
    ),
]


class ExternalDatabase(SecretReference):
    """A database that runs elsewhere, and where its whole `postgres://` URL comes from. Set
    exactly one of `value`, `store` and `existing`."""

    value: SecretInput | None = None
    """The URL, encrypted with `pulumi config set --secret --path`. In Python it is an Output."""
    store: OrOutput[StoreKey] | None = None
    """Reads the URL from this key in the secret store."""
    property: StoreProperty | None = None
    """The property to read, if the store's key holds JSON."""
    existing: OrOutput[KubernetesName] | None = None
    """An existing Secret in the namespace, such as CloudNativePG's `<cluster>-app`."""
    secret: OrOutput[KubernetesName] | None = None
    """Another name for `existing`."""
    key: DataKey = "uri"
    """The key in that Secret that holds the URL."""

    @field_validator("value")
    @classmethod
    def _is_a_url(cls, value: SecretValue | None) -> SecretValue | None:
        return value and value.matching(r"postgres(?:ql)?://\S+", "a postgres:// URL")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("value", "store", "existing", *(["secret"] if self.secret else []))
        if self.key != "uri" and (self.value or self.store):
            raise ValueError("key goes with existing; for a store's JSON, set property")
        if self.property and not self.store:
            raise ValueError("property goes with store")
        return self

    def source(self) -> IssuedSecret:
        """Returns where the URL comes from, in the form that every other secret has."""
        if existing := self.existing or self.secret:
            return IssuedSecret(existing=existing, key=self.key)
        return IssuedSecret(value=self.value, store=self.store, property=self.property)


class PostgresSettings(Placement):
    """The settings of one PostgreSQL server, or of a reference to one elsewhere."""

    external: ExternalDatabase | None = None
    """Uses a database that runs elsewhere, and creates nothing."""
    flavour: Literal["official", "bitnami"] = "official"
    """Which family of images is used. `bitnami` has the layout of Bitnami's chart, to take over its
    data. Once it is deployed, only `stackctl database upgrade` can change it."""
    image: OrOutput[Image] | None = None
    """The server's image. The default depends on the flavour. A new major version cannot open the
    old data, so move to one with `stackctl database upgrade`."""
    exporter_image: OrOutput[Image] | None = None
    """The metrics exporter's image. Defaults to the Prometheus community's."""
    user: SqlName = "paperclip"
    """The application's role. It owns the database and is no superuser."""
    name: SqlName = "paperclip"
    """The database's name."""
    password: SecretSource = GENERATED
    """The role's password. It goes into a URL, so it must be URL-safe. PostgreSQL reads it only
    at its first start, so a deploy never changes it: use `stackctl database rotate-password`."""
    admin_password: SecretSource | None = None
    """The superuser's password. Defaults to the key `postgres-password` of an existing
    `password` Secret, else it is generated."""
    volume: VolumeSettings = VolumeSettings(size="5Gi")
    """The volume that holds the data directory."""
    claim_name: KubernetesName | None = None
    """The name of that volume's claim, which `stackctl database upgrade` sets. Another name means a
    new, empty database. Defaults to `data-<application>-db-postgresql-0`."""
    former_volumes: Mapping[KubernetesName, VolumeSettings] = Field(default_factory=dict)
    """The claims that the database used before `stackctl database upgrade`, by name. Nothing mounts
    them, and each stays protected for as long as it is listed."""
    resources: Resources = Resources.of(("250m", "256Mi"), (None, "1Gi"))
    """The CPU and memory of the server's container."""
    upgraded: Receipt | None = None
    """When `stackctl database upgrade` last ran. It writes this, so that `diff` passes its edit."""
    password_rotated: Receipt | None = None
    """When `stackctl database rotate-password` last changed a Pulumi secret here. It writes this,
    so that `diff` passes its edit."""

    @model_validator(mode="after")
    def _external_stands_alone(self) -> Self:
        if self.external and (others := sorted(self.model_fields_set - {"external"})):
            raise ValueError(f"an external database has no {', '.join(map(to_camel, others))}")
        return self

    @model_validator(mode="after")
    def _image_fits_the_flavour(self) -> Self:
        actual = ImageName.of(self.image).postgres_flavour
        if actual and actual != self.flavour:
            cause = (
                f"this image has the {actual} layout, and the flavour is {self.flavour}, so the "
                "server would not get its users or its data folder: use an image of that flavour, "
                f"or for a new database set flavour: {actual}"
            )
            refuse([InvalidSetting(("image",), cause)])
        return self

    @field_validator("password")
    @classmethod
    def _password_fits_in_a_url(cls, password: SecretSource) -> SecretSource:
        expected = "made of letters, digits and -._~, because it goes into a URL"
        return with_value_matching(password, r"[-._~A-Za-z0-9]+", expected)

    @field_validator("exporter_image")
    @classmethod
    def _exporter_knows_its_flag(cls, image: TextInput | None) -> TextInput | None:
        if ImageName.of(image).is_older(("postgres-exporter",), (0, 14)):
            raise ValueError("an exporter older than 0.14 exits on --no-collector.wal")
        return image

    @property
    def passwords(self) -> dict[str, SecretSource]:
        """The sources of the two passwords, by their keys in the Secret."""
        existing = self.password.existing
        admin = self.admin_password or (SecretSource(existing=existing) if existing else GENERATED)
        return {"password": self.password, "postgres-password": admin}

    def refusal(self, secret: str) -> str | None:
        """Returns why the missing password cannot be written to the Secret of this name, or
        None."""
        existing = [source.existing for source in self.passwords.values()]
        filled = [source for source in self.passwords.values() if source.store or source.generate]
        if secret in existing and filled:
            return f"the Secret {secret} exists, so take both passwords from it"
        return None
