"""A Secret that External Secrets fills inside the cluster, so no value passes through Pulumi."""

from collections.abc import Mapping
from typing import Self

import pulumi
from pydantic import Field, model_validator

from .component import Component, holds_data
from .core.manifests import SKIP_AWAIT, TIMEOUT, WAIT_FOR, Manifest, manifest, present
from .core.outputs import TextInput
from .core.problems import InvalidSetting, SettingsError
from .core.scalars import DataKey, Duration
from .core.settings import OrOutput, Settings
from .secret_references import StoreEntry, StoreKeyOrEntry
from .secret_store import EXTERNAL_SECRETS_API
from .site import Site

NEEDS_A_STORE = "reads from the secret store, but there is no secretStore"
# Tells the policies that no pod may insist on this Secret.
OPTIONAL = {"agent-stack/optional": "true"}

_GENERATOR_API = "generators.external-secrets.io/v1alpha1"
# No symbols: a generated password is placed in a URL.
_PASSWORD = {"length": 48, "digits": 12, "symbols": 0, "noUpper": False, "allowRepeat": True}


class ExternalSecretSettings(Settings):
    """What one Secret holds, and how External Secrets keeps it up to date."""

    data: Mapping[DataKey, StoreKeyOrEntry] = Field(default_factory=dict)
    """The Secret's keys, each with the key in the store that it is read from."""
    generate: tuple[DataKey, ...] = ()
    """The Secret's keys that get a random value. Any such key implies `writeOnce`."""
    template: Mapping[DataKey, OrOutput[str]] = Field(default_factory=dict)
    """When set, the Secret holds only these keys, with `{{ .KEY }}` filled in."""
    required: bool = True
    """Whether a deploy waits for the Secret. An optional one never holds up a deploy."""
    write_once: bool = False
    """Whether the Secret is never overwritten or deleted, for values that stored data depends
    on."""
    refresh_interval: Duration = "5m"
    """How often the store is read."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.data or self.generate):
            raise ValueError("set data or generate")
        if twice := sorted(self.data.keys() & self.generate):
            raise ValueError(f"{', '.join(twice)} cannot be both read and generated")
        return self


class ExternalSecret(Component):
    """A Secret that External Secrets reads from `site.secret_store`, or generates.

    Example:
        settings = ExternalSecretSettings(generate=("password",))
        secret = ExternalSecret("wiki-admin", settings, namespace="wiki")
        pulumi.export("secret", secret.secret_name_output)
    """

    def __init__(
        self,
        name: str,
        settings: ExternalSecretSettings,
        *,
        namespace: str,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        store = site.secret_store if site and settings.data else None
        if settings.data and not store:
            raise SettingsError([InvalidSetting((name,), NEEDS_A_STORE)])
        super().__init__("ExternalSecret", name, site, opts)
        settings = settings.with_checked_outputs(name)
        self.secret_name = name
        write_once = settings.write_once or bool(settings.generate)

        needs: list[pulumi.Resource] = [store] if store else []
        if settings.generate:
            generator = manifest(_GENERATOR_API, "Password", name, namespace, spec=_PASSWORD)
            needs.append(self.declare(generator).resource)

        spec = present(
            secretStoreRef=store.reference if store else None,
            refreshPolicy="CreatedOnce" if write_once else None,
            refreshInterval=None if write_once else settings.refresh_interval,
            target=_target(name, settings.template, write_once),
            data=[_from_store(key, remote) for key, remote in settings.data.items()],
            dataFrom=[_from_generator(key, name) for key in settings.generate],
        )
        awaited = {WAIT_FOR: "condition=Ready", TIMEOUT: "120"}
        annotations = awaited if settings.required else SKIP_AWAIT | OPTIONAL
        self.declare(
            manifest(
                EXTERNAL_SECRETS_API,
                "ExternalSecret",
                name,
                namespace,
                annotations=annotations,
                spec=spec,
            ),
            needs=needs,
            opts=holds_data() if write_once else None,
        )
        self.secret_name_output = self.once_deployed(name)
        self.register_outputs({"secretName": name})


def _target(name: str, template: Mapping[str, TextInput], write_once: bool) -> Manifest:
    target: Manifest = {"name": name, "creationPolicy": "Owner", "deletionPolicy": "Retain"}
    if write_once:
        # CreatedOnce alone is not enough: a re-created ExternalSecret would write again.
        # From External Secrets 0.19.2, `immutable` also spares a Secret that was there first.
        target |= {"creationPolicy": "Orphan", "immutable": True}
    if template:
        target["template"] = {"engineVersion": "v2", "mergePolicy": "Replace", "data": template}
    return target


def _from_store(key: str, remote: StoreEntry | TextInput) -> Manifest:
    entry = StoreEntry.of(remote)
    return {"secretKey": key, "remoteRef": present(key=entry.key, property=entry.property)}


def _from_generator(key: str, generator: str) -> Manifest:
    return {
        "sourceRef": {
            "generatorRef": {"apiVersion": _GENERATOR_API, "kind": "Password", "name": generator}
        },
        "rewrite": [{"regexp": {"source": "^password$", "target": key}}],
    }
