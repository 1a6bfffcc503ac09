"""Declares the Secrets that settings refer to, and says where a pod finds each value."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from .component import NamespacedComponent
from .core.manifests import Manifest, present
from .core.outputs import TextInput
from .external_secret import ExternalSecret, ExternalSecretSettings
from .secret_references import SecretSource, SecretVariables


@dataclass(frozen=True)
class SecretKey:
    """One key of a Secret, and the resources that must exist before a pod can read it."""

    secret: TextInput
    key: str
    needs: tuple[pulumi.Resource, ...] = ()

    def variable(self, name: str, *, optional: bool = False) -> Manifest:
        """Returns the `env` entry that gives a variable this key's value."""
        reference = present(name=self.secret, key=self.key, optional=optional or None)
        return {"name": name, "valueFrom": {"secretKeyRef": reference}}


def declare_secret(
    owner: NamespacedComponent,
    name: str,
    sources: Mapping[str, SecretSource],
    *,
    required: bool = True,
    write_once: bool = False,
) -> dict[str, SecretKey]:
    """Declares one ExternalSecret for the keys that are in no existing Secret, if there are any.

    Returns where each key of `sources` is found.
    """
    data = {key: source.store for key, source in sources.items() if source.store}
    generate = tuple(key for key, source in sources.items() if source.generate)
    needs: tuple[pulumi.Resource, ...] = ()
    if data or generate:
        settings = ExternalSecretSettings(
            data=data, generate=generate, required=required, write_once=write_once
        )
        needs = (ExternalSecret(name, settings, **owner.as_parent()),)
    return {
        key: SecretKey(source.existing, source.key or key)
        if source.existing
        else SecretKey(name, key, needs)
        for key, source in sources.items()
    }


def declare_key(
    owner: NamespacedComponent, name: str, key: str, source: SecretSource, **options: bool
) -> SecretKey:
    """Calls `declare_secret` for a Secret with one key, and returns where that key is found."""
    return declare_secret(owner, name, {key: source}, **options)[key]


@dataclass(frozen=True)
class SecretEnvironment:
    """A Secret whose every key becomes a variable, and the resources that create it."""

    secret: TextInput
    required: bool
    needs: tuple[pulumi.Resource, ...] = ()


def declare_variables(
    owner: NamespacedComponent, name: str, source: SecretVariables
) -> SecretEnvironment:
    """Declares the ExternalSecret for a group of variables, unless their Secret exists already."""
    if source.existing:
        return SecretEnvironment(source.existing, source.required)
    settings = ExternalSecretSettings(data=source.store, required=source.required)
    secret = ExternalSecret(name, settings, **owner.as_parent())
    return SecretEnvironment(name, source.required, (secret,))
