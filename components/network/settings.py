"""What one application may do under network policies."""

from ..core.settings import Settings
from ..site.network import Peer


class Access(Settings):
    """The traffic that one application is allowed beyond what its settings imply."""

    clients: tuple[Peer, ...] = ()
    """More peers that may call the application, by default on its web port."""
    destinations: tuple[Peer, ...] = ()
    """More peers that the application and its agents may call."""
    internet: bool = True
    """Whether the application and its agents may call public addresses."""
    deny_other_pods: bool = True
    """Whether all other pods in the namespace are cut off too, if the application creates it."""
