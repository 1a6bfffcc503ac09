"""Declares the Secrets that settings refer to, and says where a pod finds each value."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from .component import NamespacedComponent, holds_data
from .core.manifests import Manifest, manifest, present
from .core.outputs import TextInput
from .core.secret_value import SecretInput, SecretValue
from .external_secret import ExternalSecret, ExternalSecretSettings
from .secret_references import SecretSource, SecretVariables

# External Secrets may hold the name without it, so a change of source would collide.
VALUES_SUFFIX = "-values"
# Tells a review that stored data depends on the Secret.
_WRITE_ONCE = {"agent-stack/write-once": "true"}


@dataclass(frozen=True)
class SecretKey:
    """One key of a Secret, and the resources that must exist before a pod can read it."""

    secret: TextInput
    key: str
    needs: tuple[pulumi.Resource, ...] = ()
    revision: TextInput | None = None
    """Text that changes with the value, if Pulumi writes the value and may change it."""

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
    """Declares an ExternalSecret for the keys that are read or generated, if there are any, and a
    Secret for those whose values Pulumi has.

    Returns where each key of `sources` is found.
    """
    values = {key: source.value for key, source in sources.items() if source.value}
    written = _declare_values(owner, name, values, write_once) if values else {}
    data = {key: entry for key, source in sources.items() if (entry := source.store_entry())}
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
        else written.get(key) or SecretKey(name, key, needs)
        for key, source in sources.items()
    }


def _declare_values(
    owner: NamespacedComponent, name: str, given: Mapping[str, SecretInput], write_once: bool
) -> dict[str, SecretKey]:
    """Declares the Secret that holds these values, and returns where each is found."""
    name, values = name + VALUES_SUFFIX, {key: SecretValue.of(it) for key, it in given.items()}
    body = present(
        annotations=_WRITE_ONCE if write_once else None,
        immutable=write_once or None,
        stringData={key: value.output() for key, value in values.items()},
    )
    # Like a generated Secret, it outlives its resource, and the API server refuses any change.
    kept = holds_data().merge(pulumi.ResourceOptions(retain_on_delete=True))
    secret = owner.declare(
        manifest("v1", "Secret", name, owner.namespace, **body), opts=kept if write_once else None
    )
    return {
        key: SecretKey(name, key, (secret.resource,), None if write_once else value.revision)
        for key, value in values.items()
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
    keys: tuple[SecretKey, ...] = ()
    """The keys whose values Pulumi writes."""


def declare_variables(
    owner: NamespacedComponent, name: str, source: SecretVariables
) -> list[SecretEnvironment]:
    """Declares what holds a group of variables, and returns each Secret that the pod reads."""
    secrets = [SecretEnvironment(source.existing, source.required)] if source.existing else []
    if source.store:
        settings = ExternalSecretSettings(data=source.store, required=source.required)
        external = ExternalSecret(name, settings, **owner.as_parent())
        secrets.append(SecretEnvironment(name, source.required, (external,)))
    if source.values:
        keys = tuple(_declare_values(owner, name, source.values, write_once=False).values())
        secrets.append(SecretEnvironment(keys[0].secret, source.required, keys[0].needs, keys))
    return secrets
