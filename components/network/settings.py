"""What one application may do under network policies."""

from ..core.settings import Settings
from ..site.network import Peer


class Access(Settings):
    """What one application may do beyond what is derived. It needs `networkPolicies`."""

    clients: tuple[Peer, ...] = ()
    """Who else may call it, by default on its web port."""
    destinations: tuple[Peer, ...] = ()
    """What else it and its agents may call."""
    internet: bool = True
    """Whether it and its agents may call public addresses."""
    deny_other_pods: bool = True
    """Whether other pods in a namespace that it creates are cut off too."""
