"""How settings name a secret without holding it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from .core.credentials import USE_A_REFERENCE
from .core.outputs import (
    TextInput,
)
from .core.scalars import DataKey, EnvName, KubernetesName, StoreKey
from .core.settings import OrOutput, Settings


class SecretLocation(NamedTuple):
    """Where a value is kept."""

    secret: TextInput | None
    """None is the secret store."""
    key: TextInput | None
    """None is every key."""

    def overlaps(self, other: "SecretLocation") -> bool:
        keys = {self.key, other.key}
        return self.secret == other.secret and (None in keys or len(keys) == 1)


class SecretReference(Settings):
    @model_validator(mode="before")
    @classmethod
    def _is_not_a_value(cls, given: Any) -> Any:
        if given == "generate" and "generate" in cls.model_fields:
            raise ValueError("write {generate: true}")
        if isinstance(given, str | int | float):
            raise ValueError(USE_A_REFERENCE)
        return given


class SecretSource(SecretReference):
    """Where one value comes from."""

    store: OrOutput[StoreKey] | None = None
    """A key in the secret store."""
    generate: bool = False
    """A random value, made once in the cluster and never replaced."""
    existing: OrOutput[KubernetesName] | None = None
    """A Secret that is already in the namespace."""
    key: DataKey | None = None
    """The key in the existing Secret, if it is not the usual one."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("store", "generate", "existing")
        if self.key and not self.existing:
            raise ValueError("key goes with existing")
        return self


class IssuedSecret(SecretSource):
    """A value that something else must know too, so a random one is no use."""

    @model_validator(mode="after")
    def _is_not_generated(self) -> Self:
        if self.generate:
            raise ValueError("this value is issued elsewhere: use store or existing")
        return self

    def origin(self, usual_key: str) -> SecretLocation:
        return SecretLocation(self.existing, self.store or self.key or usual_key)


class SecretVariables(SecretReference):
    """Environment variables that come from one Secret."""

    store: Mapping[EnvName, OrOutput[StoreKey]] = Field(default_factory=dict)
    """Variables, each with its key in the secret store."""
    existing: OrOutput[KubernetesName] | None = None
    """A Secret that is already in the namespace. Each key becomes a variable."""
    required: bool = False
    """Whether the pod must wait for it."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        self.require_one_of("store", "existing")
        return self

    def origins(self) -> list[SecretLocation]:
        return [SecretLocation(self.existing, key) for key in self.store.values() or [None]]


GENERATED = SecretSource(generate=True)
