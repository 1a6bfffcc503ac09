"""The settings for a container's resources, and for where and how its pod is scheduled."""

from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from .core.manifests import Manifest, present
from .core.problems import InvalidSetting, refuse
from .core.scalars import (
    Annotations,
    Cpu,
    KubernetesName,
    LabelKey,
    Labels,
    LabelValue,
    Size,
    amount,
)
from .core.settings import Settings
from .core.validation import malformed_as

_DISK = "ephemeral-storage"
_AFFINITIES = ("nodeAffinity", "podAffinity", "podAntiAffinity")


class Amounts(Settings):
    """An amount of CPU, of memory and of local disk, as a request or as a limit."""

    cpu: Cpu | None = None
    """A number of cores, such as `2` or `250m`."""
    memory: Size | None = None
    """An amount of memory, such as `512Mi`."""
    ephemeral_storage: Size | None = Field(
        default=None, validation_alias=AliasChoices("ephemeralStorage", _DISK)
    )
    """An amount of the node's disk, for logs and for files outside the volumes. Past the limit,
    the pod is evicted."""

    def manifest(self) -> dict[str, str]:
        """Returns the amounts that are set, by their names in a manifest."""
        return present(cpu=self.cpu, memory=self.memory, **{_DISK: self.ephemeral_storage})


class Resources(Settings):
    """A container's requests and limits. What is left out keeps its default, and `null` removes a
    default."""

    extends_default = True

    requests: Amounts = Amounts()
    """What the scheduler sets aside for the container."""
    limits: Amounts = Amounts()
    """The most that the container may use. Past the memory limit, the kernel kills it."""

    @model_validator(mode="after")
    def _requests_fit_limits(self) -> Self:
        for name, request in self.requests.manifest().items():
            limit = self.limits.manifest().get(name)
            if limit and amount(request) > amount(limit):
                raise ValueError(f"the {name} request {request} is above the limit {limit}")
        return self

    @classmethod
    def of(cls, requests: tuple[str, str], limits: tuple[str | None, str]) -> Self:
        """Builds the settings from two pairs of CPU and memory."""
        return cls(
            requests=Amounts(cpu=requests[0], memory=requests[1]),
            limits=Amounts(cpu=limits[0], memory=limits[1]),
        )

    def manifest(self) -> Manifest:
        """Returns a container's `resources`."""
        return present(requests=self.requests.manifest(), limits=self.limits.manifest())


class Toleration(Settings):
    """A node taint that a pod tolerates."""

    key: LabelKey
    """The taint's key."""
    operator: Literal["Exists", "Equal"] | None = None
    """The operator follows from `value`. It is accepted so that a toleration can be pasted from a
    manifest."""
    value: LabelValue | None = None
    """The taint's value. Left out, any value is tolerated."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. Left out, any effect is tolerated."""

    @model_validator(mode="after")
    def _operator_fits(self) -> Self:
        if self.operator == "Exists" and self.value is not None:
            raise ValueError("the operator Exists takes no value")
        return self

    def manifest(self) -> Manifest:
        """Returns the entry for a pod's `tolerations`."""
        operator = self.operator or ("Exists" if self.value is None else "Equal")
        return present(key=self.key, operator=operator, value=self.value, effect=self.effect)


class PodOptions(Settings):
    """A pod's annotations and priority."""

    pod_annotations: Annotations = Field(default_factory=dict)
    """Annotations for the pod, such as a service mesh's or an autoscaler's."""
    priority_class_name: KubernetesName | None = None
    """An existing PriorityClass for the pod."""


class Placement(PodOptions):
    """The nodes that a pod may run on, its annotations and its priority."""

    node_selector: Labels = Field(default_factory=dict)
    """The labels that the node must have. `kubernetes.io/hostname` pins the pod to one node."""
    tolerations: tuple[Toleration, ...] = ()
    """The node taints that the pod tolerates."""
    affinity: dict[str, Any] = Field(default_factory=dict)
    """The pod's `affinity`, as in a manifest. Backup pods follow its `nodeAffinity`."""

    @field_validator("affinity")
    @classmethod
    def _affinity_is_well_formed(cls, affinity: dict[str, Any]) -> dict[str, Any]:
        cause = f"unknown key; valid keys: {', '.join(_AFFINITIES)}"
        refuse(InvalidSetting((key,), cause) for key in affinity if key not in _AFFINITIES)
        refuse(malformed_as("Affinity", affinity))
        return affinity

    def pod_fields(self) -> Manifest:
        """Returns the `nodeSelector` and `tolerations` of a pod's spec."""
        return present(
            nodeSelector=self.node_selector,
            tolerations=[toleration.manifest() for toleration in self.tolerations],
        )
