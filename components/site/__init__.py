"""What the applications in one environment share, and the settings that describe it.

Every component imports this package, so it imports no component.
"""

from abc import abstractmethod
from dataclasses import dataclass, field

import pulumi
from pydantic.alias_generators import to_camel

from ..core.outputs import MUST_BE_PLAIN, TextInput, stringified_outputs
from ..core.patches import Patches
from ..core.problems import InvalidSetting, SettingsError, raise_if_any
from ..core.scalars import GatewayUrl
from ..core.settings import OrOutput, Settings
from .backup import BackupSettings
from .conventions import Conventions
from .monitoring import MonitoringSettings
from .network import NetworkPolicySettings
from .routing import Routing

NEEDS_LITELLM = "needs litellmUrl, which is not set"


class SiteStore(pulumi.ComponentResource):
    """What other components need of a `SecretStore`."""

    reference: dict[str, str]
    """The store's name and kind, as an ExternalSecret's `secretStoreRef`."""


class SitePool(pulumi.ComponentResource):
    """What other components need of an `IpPool`."""

    @abstractmethod
    def reserve(self, address: str, holder: str) -> None:
        """Records that `holder` requests the address, or raises `SettingsError` if it cannot."""


class _Litellm(Settings):
    """Validates an Output for `Site.litellm_url` as a stack file's `litellmUrl` is validated."""

    litellm_url: OrOutput[GatewayUrl]


@dataclass(frozen=True, kw_only=True)
class Site:
    """What the components in one environment share. Every component takes one as `site`.

    `Site()` describes a cluster that has a default storage class, and nothing else.
    """

    storage_class: TextInput | None = None
    """The storage class of every volume that names none."""
    secret_store: SiteStore | None = None
    """The `SecretStore` that `{store: KEY}` references are read from."""
    ip_pool: SitePool | None = None
    """The `IpPool` that requested LoadBalancer addresses are checked against."""
    routing: Routing | None = None
    """How host names are routed. Defaults to an Ingress with TLS."""
    litellm_url: TextInput | None = None
    """The URL of the LiteLLM gateway, with no `/v1`."""
    backup: BackupSettings | None = None
    """When set, each application is backed up to this bucket."""
    network_policies: NetworkPolicySettings | None = None
    """When set, each application is denied all traffic that it does not need."""
    monitoring: MonitoringSettings | None = None
    """When set, each application gets alerts, and its database a ServiceMonitor."""
    conventions: Conventions = field(default_factory=Conventions)
    """The registry mirror, the pull secrets and the labels for every pod."""
    patches: Patches = field(default_factory=Patches)
    """Partial manifests that are merged into the objects that components declare."""
    scoped_names: bool = True
    """Whether an object whose name comes from a setting has its component's name in its URN too.
    `deploy` turns this off, since it declares one component of each kind."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            key = to_camel(name)
            if isinstance(value, Settings):
                value = value.with_checked_outputs(key)
            elif isinstance(value, pulumi.Output) and name == "litellm_url":
                value = _Litellm(litellm_url=value).with_checked_outputs().litellm_url
            elif isinstance(value, pulumi.Output) and name != "storage_class":
                raise SettingsError([InvalidSetting((key,), MUST_BE_PLAIN)])
            raise_if_any(stringified_outputs(value, (key,)))
            object.__setattr__(self, name, value)


def litellm_url(site: Site | None, *needed_by: str) -> TextInput:
    """Returns the site's LiteLLM URL, or raises an error that names the setting that needs it."""
    if not (site and site.litellm_url):
        raise SettingsError([InvalidSetting(needed_by, NEEDS_LITELLM)])
    return site.litellm_url
