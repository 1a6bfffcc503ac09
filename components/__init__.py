"""Pulumi components for Paperclip, Ruflo and the services that they need. Each works alone too."""

from . import former_paths  # noqa: F401
from .backup import Backup, BackupSettings, Keys, Retention
from .component import Component
from .core.patches import Patches
from .core.problems import SettingsError
from .external_secret import ExternalSecret, ExternalSecretSettings
from .ip_pool import AddressBlock, IpPool, IpPoolSettings, L2Policy
from .monitoring import Monitoring, MonitoringSettings
from .network import Access, NetworkPolicies, NetworkPolicySettings, Peer
from .paperclip import LitellmAgents, Paperclip, PaperclipSettings, PublicWebhooks, UploadStorage
from .pod import Pod
from .postgres import ExternalDatabase, Postgres, PostgresSettings
from .route import Backend, Bypass, Route, RouteSettings
from .ruflo import Ruflo, RufloLlm, RufloSettings
from .scheduling import Amounts, Placement, Resources, Toleration
from .secret_references import IssuedSecret, SecretSource, SecretVariables, StoreEntry
from .secret_store import Infisical, InfisicalCredentials, SecretStore, SecretStoreSettings
from .service import ServiceSettings
from .service_account import ServiceAccountSettings
from .shell import Alerts, Inventory, LocalModels, MoshPorts, Shell, ShellSettings, SshKeys, Tools
from .site import Site
from .site.conventions import Conventions
from .site.routing import Gateway, Ingress, Routing, Traefik
from .stack import Cluster, StackSettings, check_neighbours, deploy, parse_settings, read_settings
from .volume import Volume, VolumeSettings

__all__ = [
    "Access",
    "AddressBlock",
    "Alerts",
    "Amounts",
    "Backend",
    "Backup",
    "BackupSettings",
    "Bypass",
    "Cluster",
    "Component",
    "Conventions",
    "ExternalDatabase",
    "ExternalSecret",
    "ExternalSecretSettings",
    "Gateway",
    "Infisical",
    "InfisicalCredentials",
    "Ingress",
    "Inventory",
    "IpPool",
    "IpPoolSettings",
    "IssuedSecret",
    "Keys",
    "L2Policy",
    "LitellmAgents",
    "LocalModels",
    "Monitoring",
    "MonitoringSettings",
    "MoshPorts",
    "NetworkPolicies",
    "NetworkPolicySettings",
    "Paperclip",
    "PaperclipSettings",
    "Patches",
    "Peer",
    "Placement",
    "Pod",
    "Postgres",
    "PostgresSettings",
    "PublicWebhooks",
    "Resources",
    "Retention",
    "Route",
    "RouteSettings",
    "Routing",
    "Ruflo",
    "RufloLlm",
    "RufloSettings",
    "SecretSource",
    "SecretStore",
    "SecretStoreSettings",
    "SecretVariables",
    "ServiceAccountSettings",
    "ServiceSettings",
    "SettingsError",
    "Shell",
    "ShellSettings",
    "Site",
    "SshKeys",
    "StackSettings",
    "StoreEntry",
    "Toleration",
    "Tools",
    "Traefik",
    "UploadStorage",
    "Volume",
    "VolumeSettings",
    "check_neighbours",
    "deploy",
    "parse_settings",
    "read_settings",
]
