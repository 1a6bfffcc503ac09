"""Settings that say where a secret value comes from. None of them takes one in plain text."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import Field, model_validator

from .core.credentials import PLAIN_TEXT
from .core.outputs import TextInput
from .core.scalars import DataKey, EnvName, KubernetesName, StoreKey, TextPattern
from .core.secret_value import SecretInput, SecretValue
from .core.settings import OrOutput, Settings, text_or

StoreProperty = Annotated[
    str, TextPattern(r"[-._/@A-Za-z0-9]{1,253}", "the name of a property, such as password")
]


class StoreEntry(Settings):
    """A key in the secret store, or one property of the JSON that the key holds."""

    key: OrOutput[StoreKey]
    """The key in the secret store."""
    property: StoreProperty | None = None
    """The property to read. Defaults to the whole value."""

    @classmethod
    def of(cls, entry: "StoreEntry | TextInput") -> "StoreEntry":
        """Returns the entry, also if it is written as its key alone."""
        return entry if isinstance(entry, StoreEntry) else cls(key=entry)


StoreKeyOrEntry = Annotated[OrOutput[StoreKey] | StoreEntry, text_or(StoreEntry)]


class SecretLocation(NamedTuple):
    """Where a secret value is kept."""

    secret: TextInput | None
    """The name of a Kubernetes Secret, or None for the secret store."""
    key: TextInput | None
    """The key in that Secret or store, or None for all its keys."""
    part: str | None = None
    """The property of the store's key, or None for all of it."""
    value: SecretValue | None = None
    """The value itself, if Pulumi keeps it. The other fields are then None."""

    @classmethod
    def in_store(cls, entry: StoreEntry | TextInput) -> "SecretLocation":
        """Returns the location of a key of the secret store, or of one property of it."""
        entry = StoreEntry.of(entry)
        return cls(None, entry.key, entry.property)

    def overlaps(self, other: "SecretLocation") -> bool:
        """Returns whether the two locations have a value in common."""
        if self.value or other.value:
            return bool(self.value and other.value and self.value.is_same(other.value))
        keys, parts = {self.key, other.key}, {self.part, other.part}
        shared = all(None in each or len(each) == 1 for each in (keys, parts))
        return self.secret == other.secret and shared


class SecretReference(Settings):
    """The base of the settings that refer to a secret. It refuses plain text in their place."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_value(cls, given: Any) -> Any:
        if given == "generate" and "generate" in cls.model_fields:
            raise ValueError("write {generate: true}")
        if isinstance(given, str | int | float):
            raise ValueError(PLAIN_TEXT)
        return given


class SecretSource(SecretReference):
    """Where one secret value comes from. Set exactly one of `value`, `store`, `generate` and
    `existing`."""

    value: SecretInput | None = None
    """The value itself, encrypted. Set it with `pulumi config set --secret --path`. In Python it is
    an Output."""
    store: OrOutput[StoreKey] | None = None
    """Reads the value from this key in the secret store. It needs External Secrets."""
    property: StoreProperty | None = None
    """The property to read, if the store's key holds JSON."""
    generate: bool = False
    """Makes a random value in the cluster, once, and never replaces it. It needs External
    Secrets."""
    existing: OrOutput[KubernetesName] | None = None
    """Reads the value from this Secret, which is already in the namespace."""
    key: DataKey | None = None
    """The key in the existing Secret. Each setting that takes a secret has its own default."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("store", "generate", "existing", "value")
        if self.key and not self.existing:
            raise ValueError("key goes with existing; for a store's JSON, set property")
        if self.property and not self.store:
            raise ValueError("property goes with store")
        return self

    def store_entry(self) -> StoreEntry | None:
        """Returns what is read from the secret store, if that is the source."""
        return StoreEntry(key=self.store, property=self.property) if self.store else None


SourceT = TypeVar("SourceT", bound=SecretSource | None)


def with_value_matching(source: SourceT, pattern: str, expected: str) -> SourceT:
    """Returns the source with its `value`, if it has one, held to a pattern."""
    if not isinstance(source, SecretSource) or not source.value:
        return source
    checked = SecretValue.of(source.value).matching(pattern, expected)
    return source.model_copy(update={"value": checked})


class IssuedSecret(SecretSource):
    """Where a secret that is issued elsewhere, such as an API key, comes from. It cannot be
    generated."""

    @model_validator(mode="after")
    def _is_not_generated(self) -> Self:
        if self.generate:
            raise ValueError("this value is issued elsewhere: use value, store or existing")
        return self

    def origin(self, usual_key: str) -> SecretLocation:
        """Returns where the value is kept. `usual_key` is the default key in an existing Secret."""
        if self.value:
            return SecretLocation(None, None, value=SecretValue.of(self.value))
        return SecretLocation(self.existing, self.store or self.key or usual_key, self.property)


class SecretVariables(SecretReference):
    """Environment variables that come from Secrets. Set `values`, one of `store` and `existing`,
    or both."""

    values: Mapping[EnvName, SecretInput] = Field(default_factory=dict)
    """The variables, each with its value, encrypted. Set one with
    `pulumi config set --secret --path`. A change restarts the pod."""
    store: Mapping[EnvName, StoreKeyOrEntry] = Field(default_factory=dict)
    """The variables, each with the key in the secret store that it is read from."""
    existing: OrOutput[KubernetesName] | None = None
    """A Secret that is already in the namespace. Each key becomes a variable."""
    required: bool = False
    """Whether the pod must wait for the Secret."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.store and self.existing) or not (self.store or self.existing or self.values):
            raise ValueError("set exactly one of store, existing, or set values")
        return self

    def origins(self) -> list[SecretLocation]:
        """Returns where the variables' values are kept."""
        kept = [SecretLocation(None, None, value=SecretValue.of(it)) for it in self.values.values()]
        if self.existing:
            return [*kept, SecretLocation(self.existing, None)]
        return kept + [SecretLocation.in_store(entry) for entry in self.store.values()]


GENERATED = SecretSource(generate=True)
