"""Paperclip: one upstream container, its volume and its database."""

from .component import Paperclip
from .litellm_agents import LitellmAgents
from .settings import PaperclipSettings
from .uploads import UploadStorage
from .webhooks import PublicWebhooks

__all__ = ["LitellmAgents", "Paperclip", "PaperclipSettings", "PublicWebhooks", "UploadStorage"]
