"""What a container may use, and where its pod may run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .core.manifests import Manifest, present
from .core.scalars import (
    Cpu,
    LabelKey,
    Labels,
    LabelValue,
    Size,
    millicores,
    size_in_bytes,
)
from .core.settings import Settings


class Amounts(Settings):
    cpu: Cpu | None = None
    """Cores, such as `2` or `250m`."""
    memory: Size | None = None
    """Such as `512Mi`."""


class Resources(Settings):
    """What is left out keeps its default, and `null` removes a default."""

    extends_default = True

    requests: Amounts = Amounts()
    """What the scheduler sets aside."""
    limits: Amounts = Amounts()
    """Past the memory limit, the kernel kills the container."""

    @model_validator(mode="after")
    def _requests_fit_limits(self) -> Self:
        for name, measure in (("cpu", millicores), ("memory", size_in_bytes)):
            request, limit = getattr(self.requests, name), getattr(self.limits, name)
            if request and limit and measure(request) > measure(limit):
                raise ValueError(f"the {name} request {request} is above the limit {limit}")
        return self

    @classmethod
    def of(cls, requests: tuple[str, str], limits: tuple[str | None, str]) -> Self:
        """Each pair is CPU, then memory."""
        return cls(
            requests=Amounts(cpu=requests[0], memory=requests[1]),
            limits=Amounts(cpu=limits[0], memory=limits[1]),
        )

    def manifest(self) -> Manifest:
        return present(**self.model_dump(exclude_none=True))


class Toleration(Settings):
    key: LabelKey
    """The taint's key."""
    operator: Literal["Exists", "Equal"] | None = None
    """Follows from `value`. It is accepted so that a toleration can be pasted from a manifest."""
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
        operator = self.operator or ("Exists" if self.value is None else "Equal")
        return present(key=self.key, operator=operator, value=self.value, effect=self.effect)


class Placement(Settings):
    node_selector: Labels = Field(default_factory=dict)
    """Labels that the node must have. `kubernetes.io/hostname` pins the pod to one node."""
    tolerations: tuple[Toleration, ...] = ()
    """Taints that the pod may ignore."""

    def pod_fields(self) -> Manifest:
        return present(
            nodeSelector=self.node_selector,
            tolerations=[toleration.manifest() for toleration in self.tolerations],
        )
