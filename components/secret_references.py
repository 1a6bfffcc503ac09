"""Settings that say where a secret value is kept, without holding it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from .core.credentials import USE_A_REFERENCE
from .core.outputs import TextInput
from .core.scalars import DataKey, EnvName, KubernetesName, StoreKey
from .core.settings import OrOutput, Settings


class SecretLocation(NamedTuple):
    """Where a secret value is kept."""

    secret: TextInput | None
    """The name of a Kubernetes Secret, or None for the secret store."""
    key: TextInput | None
    """The key in that Secret or store, or None for all its keys."""

    def overlaps(self, other: "SecretLocation") -> bool:
        """Returns whether the two locations have a value in common."""
        keys = {self.key, other.key}
        return self.secret == other.secret and (None in keys or len(keys) == 1)


class SecretReference(Settings):
    """The base of the settings that refer to a secret. It refuses a value in their place."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_value(cls, given: Any) -> Any:
        if given == "generate" and "generate" in cls.model_fields:
            raise ValueError("write {generate: true}")
        if isinstance(given, str | int | float):
            raise ValueError(USE_A_REFERENCE)
        return given


class SecretSource(SecretReference):
    """Where one secret value comes from. Set exactly one of `store`, `generate` and `existing`."""

    store: OrOutput[StoreKey] | None = None
    """Reads the value from this key in the secret store."""
    generate: bool = False
    """Makes a random value in the cluster, once, and never replaces it."""
    existing: OrOutput[KubernetesName] | None = None
    """Reads the value from this Secret, which is already in the namespace."""
    key: DataKey | None = None
    """The key in the existing Secret. Each setting that takes a secret has its own default."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("store", "generate", "existing")
        if self.key and not self.existing:
            raise ValueError("key goes with existing")
        return self


class IssuedSecret(SecretSource):
    """Where a secret that is issued elsewhere, such as an API key, comes from. It cannot be
    generated."""

    @model_validator(mode="after")
    def _is_not_generated(self) -> Self:
        if self.generate:
            raise ValueError("this value is issued elsewhere: use store or existing")
        return self

    def origin(self, usual_key: str) -> SecretLocation:
        """Returns where the value is kept. `usual_key` is the default key in an existing Secret."""
        return SecretLocation(self.existing, self.store or self.key or usual_key)


class SecretVariables(SecretReference):
    """Environment variables that come from one Secret. Set either `store` or `existing`."""

    store: Mapping[EnvName, OrOutput[StoreKey]] = Field(default_factory=dict)
    """The variables, each with the key in the secret store that it is read from."""
    existing: OrOutput[KubernetesName] | None = None
    """A Secret that is already in the namespace. Each key becomes a variable."""
    required: bool = False
    """Whether the pod must wait for the Secret."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("store", "existing")
        return self

    def origins(self) -> list[SecretLocation]:
        """Returns where the variables' values are kept."""
        return [SecretLocation(self.existing, key) for key in self.store.values() or [None]]


GENERATED = SecretSource(generate=True)
