"""The top level of a stack's settings."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from ..backup import BackupSettings
from ..core.patches import PatchTarget
from ..core.problems import InvalidSetting, refuse
from ..core.scalars import GatewayUrl, KubernetesName, TextPattern
from ..core.settings import OrOutput, Settings
from ..ip_pool import IpPoolSettings
from ..monitoring import MonitoringSettings
from ..network import NetworkPolicySettings
from ..objects import ObjectManifest, identity_of
from ..paperclip import PaperclipSettings
from ..ruflo import RufloSettings
from ..secret_store import SecretStoreSettings
from ..site.conventions import Conventions
from ..site.routing import Routing

Context = Annotated[str, TextPattern(r"\S(?:[^\r\n]*\S)?", "the name of a kubeconfig context")]


class Cluster(Conventions):
    """The cluster that a stack deploys to, and what it asks of every pod."""

    context: Context
    """The kubeconfig context to deploy to. The current context is never used."""
    id: Context | None = None
    """Names the cluster in Pulumi's state, and defaults to `context`. A new id means a new
    cluster, so when you rename the context, set this to its old name."""
    storage_class: KubernetesName | None = None
    """The storage class of every volume that names none. Defaults to the cluster's default
    class."""


class StackSettings(Settings):
    """The keys under `config:` in a stack file, each prefixed with `agent-stack:`."""

    extends: str | None = None
    """A file in stack-file format that this one is merged over. The path is relative to this
    file."""
    cluster: Cluster
    """The cluster to deploy to."""
    paperclip: PaperclipSettings | None = None
    """Deploys Paperclip. `{}` takes every default."""
    ruflo: RufloSettings | None = None
    """Deploys Ruflo."""
    litellm_url: OrOutput[GatewayUrl] | None = None
    """The URL of the LiteLLM gateway, with no `/v1`. Ruflo needs it."""
    secret_store: SecretStoreSettings | None = None
    """Where `{store: KEY}` references are read from."""
    ip_pool: IpPoolSettings | None = None
    """Cilium's pool of LoadBalancer addresses."""
    routing: Routing | None = None
    """How host names are routed. Defaults to an Ingress with TLS."""
    backup: BackupSettings | None = None
    """Backs up each application to S3 or a compatible store."""
    network_policies: NetworkPolicySettings | None = None
    """Denies all traffic that the applications do not need. `{}` takes every default."""
    monitoring: MonitoringSettings | None = None
    """Adds metrics and alerts, for the Prometheus Operator."""
    patches: dict[PatchTarget, dict[str, Any]] = Field(default_factory=dict)
    """Partial manifests by `Kind/name`, merged in before the policies run."""
    objects: tuple[ObjectManifest, ...] = ()
    """More Kubernetes objects, as whole manifests. They are deployed with the stack, and the
    policies and `diff` see them."""

    @field_validator("objects")
    @classmethod
    def _lists_each_object_once(cls, objects: tuple[Any, ...]) -> tuple[Any, ...]:
        first: dict[tuple[str, str], int] = {}
        refuse(
            InvalidSetting((index,), f"is the same object as objects[{other}]")
            for index, obj in enumerate(objects)
            for key in [(obj["apiVersion"].rpartition("/")[0], identity_of(obj))]
            if (other := first.setdefault(key, index)) != index
        )
        return objects
