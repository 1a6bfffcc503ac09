"""The settings of a ServiceAccount that gives a pod a cloud role."""

from pydantic import Field

from .core.manifests import Manifest, present, service_account
from .core.scalars import Annotations
from .core.settings import Settings

_ROLE_ANNOTATIONS = (
    "eks.amazonaws.com/role-arn",
    "iam.gke.io/gcp-service-account",
    "azure.workload.identity/client-id",
)


class ServiceAccountSettings(Settings):
    """A ServiceAccount for a cloud role. It gets no rights in Kubernetes, and no token for its API.
    Write `{}` if the role is bound outside the cluster, as with EKS Pod Identity."""

    annotations: Annotations = Field(default_factory=dict)
    """The annotations that name the role, such as `eks.amazonaws.com/role-arn`."""

    def manifest(self, name: str, namespace: str) -> Manifest:
        """Returns the ServiceAccount."""
        account = service_account(name, namespace)
        account["metadata"] |= present(annotations=self.annotations)
        return account

    def shares_a_role_with(self, other: "ServiceAccountSettings") -> bool:
        """Returns whether the annotations show that the two accounts have one role."""
        common = self.annotations.items() & other.annotations.items()
        return any(key in _ROLE_ANNOTATIONS for key, _ in common)
