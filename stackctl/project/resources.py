"""The one record of a Pulumi resource, from a program, an engine event or the state."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from .urns import Urn, provider_urn

PROVIDER_TYPE = "pulumi:providers:kubernetes"
PULUMI_API = "pulumi.com/v1"
"""The made-up `apiVersion` in the manifest of a resource that is not a Kubernetes object."""
FIELD_MANAGER = "__fieldManager"
"""The output in which the Kubernetes provider records an object's field manager."""


@dataclass(frozen=True)
class PulumiResource:
    """A resource with its Pulumi options. A manifest read from a file is one with no URN."""

    manifest: Manifest
    """The Kubernetes object. Any other resource has a placeholder of the same form."""
    urn: str | None = None
    aliases: Sequence[str] = ()
    protect: bool = False
    retain_on_delete: bool = False
    ignore_changes: Sequence[str] = ()
    replace_on_changes: Sequence[str] = ()
    provider: Manifest = field(default_factory=dict)
    """The settings of the resource's Kubernetes provider. A provider has its own here."""
    _: KW_ONLY
    inputs: dict[str, Any] = field(default_factory=dict, repr=False)
    """The inputs as Pulumi has them. For a Kubernetes object, this is `manifest` itself."""
    provider_urn: str = ""
    parent: str = ""
    dependencies: Sequence[str] = ()
    is_local_component: bool = False
    """Whether it only groups resources that the program itself registers."""
    secrets: Sequence[Any] = field(default=(), repr=False)
    """The secret values that were taken out of the manifest, kept to tell when they change."""
    id: str = ""
    """The provider's id for the resource, such as `namespace/name`. Only the state has it."""
    field_manager: str = ""
    """The field manager under which the provider updates the object. Only the state has it."""

    def __hash__(self) -> int:
        return hash(self.urn)

    @classmethod
    def of(cls, urn: str, inputs: dict[str, Any], **options: Any) -> "PulumiResource":
        """Builds the record of a resource of any type from its inputs."""
        parsed = Urn.parse(urn)
        # The inputs of other providers are left out, since nothing here knows which are secret.
        manifest = {
            "apiVersion": PULUMI_API,
            "kind": parsed.type,
            "metadata": {"name": parsed.name},
        }
        if parsed.type == PROVIDER_TYPE:
            # The engine adds the version, so an offline render never has one.
            settings = {key: value for key, value in inputs.items() if key != "version"}
            manifest |= {"kind": "Provider", "spec": settings}
        elif parsed.type.startswith("kubernetes:") and {"kind", "metadata"} <= inputs.keys():
            manifest = inputs
        return cls(manifest, urn, inputs=inputs, **options)

    @classmethod
    def from_engine(cls, entry: dict[str, Any]) -> "PulumiResource":
        """Reads a resource in the JSON form that exported state and engine events share."""
        inputs = entry.get("inputs") or {}
        return cls.of(
            entry["urn"],
            {key: value for key, value in inputs.items() if not key.startswith("__")},
            protect=entry.get("protect", False),
            retain_on_delete=entry.get("retainOnDelete", False),
            provider_urn=provider_urn(entry.get("provider", "")),
            parent=entry.get("parent", ""),
            dependencies=entry.get("dependencies") or (),
            id=entry.get("id", ""),
            field_manager=(entry.get("outputs") or {}).get(FIELD_MANAGER, ""),
        )

    @property
    def type(self) -> str:
        return Urn.parse(self.urn).type

    @property
    def name(self) -> str:
        """The logical name that the program gave the resource."""
        return Urn.parse(self.urn).name

    @property
    def components(self) -> list[str]:
        """The short type names of the resource's parents, outermost first, and then its own."""
        return [each.rpartition(":")[2] for each in Urn.parse(self.urn).types]

    @property
    def section(self) -> str:
        """The section of an agent-stack file that declares the resource, such as `ipPool`."""
        outermost = self.components[0]
        return outermost[:1].lower() + outermost[1:]

    @property
    def manage_setting(self) -> str | None:
        """The setting that lets a stack use this cluster-wide object without managing it."""
        return f"{self.section}.manage" if self.section in ("ipPool", "secretStore") else None

    @property
    def object_id(self) -> str:
        """The id that the provider gives this Kubernetes object: `namespace/name`, or `name`."""
        return "/".join(filter(None, (namespace_of(self.manifest), name_of(self.manifest))))

    @property
    def is_kubernetes_object(self) -> bool:
        return self.manifest.get("apiVersion") != PULUMI_API

    @property
    def is_provider(self) -> bool:
        """Whether the resource is a Kubernetes provider."""
        return self.type == PROVIDER_TYPE


def is_managed(entry: dict[str, Any]) -> bool:
    """Whether the engine's JSON for a resource is neither a component nor a `.get()` lookup."""
    return bool(entry.get("custom")) and not entry.get("external")


def with_provider_settings(resources: Iterable[PulumiResource]) -> list[PulumiResource]:
    """Fills in each resource's `provider` from the providers among the same resources."""
    resources = list(resources)
    settings = {it.urn: it.manifest["spec"] for it in resources if it.is_provider}
    return [replace(it, provider=settings.get(it.provider_urn or it.urn, {})) for it in resources]
