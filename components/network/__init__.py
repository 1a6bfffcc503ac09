"""Default-deny network policies for one application, derived from its parts."""

from ..site.network import NetworkPolicySettings, Peer
from .component import NetworkPolicies
from .settings import Access

__all__ = ["Access", "NetworkPolicies", "NetworkPolicySettings", "Peer"]
