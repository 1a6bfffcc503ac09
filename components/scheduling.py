"""The settings for a container's CPU and memory, and for the nodes that its pod may run on."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .core.manifests import Manifest, present
from .core.scalars import Cpu, LabelKey, Labels, LabelValue, Size, amount
from .core.settings import Settings


class Amounts(Settings):
    """An amount of CPU and of memory, as a request or as a limit."""

    cpu: Cpu | None = None
    """A number of cores, such as `2` or `250m`."""
    memory: Size | None = None
    """An amount of memory, such as `512Mi`."""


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
        for name in ("cpu", "memory"):
            request, limit = getattr(self.requests, name), getattr(self.limits, name)
            if request and limit and amount(request) > amount(limit):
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
        return present(**self.model_dump(exclude_none=True))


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


class Placement(Settings):
    """The nodes that a pod may run on."""

    node_selector: Labels = Field(default_factory=dict)
    """The labels that the node must have. `kubernetes.io/hostname` pins the pod to one node."""
    tolerations: tuple[Toleration, ...] = ()
    """The node taints that the pod tolerates."""

    def pod_fields(self) -> Manifest:
        """Returns the `nodeSelector` and `tolerations` of a pod's spec."""
        return present(
            nodeSelector=self.node_selector,
            tolerations=[toleration.manifest() for toleration in self.tolerations],
        )
