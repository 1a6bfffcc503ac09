"""Hides the secret values of manifests, for every command that prints one. See docs/review.md.

`objects` walks a manifest, `names` judges the name of a value, `free_text` searches a text,
`nested` reads the YAML or JSON inside one, and `copies` finds a hidden value where it is repeated.
`rendering` applies them all to whole objects.
"""

from .copies import Copies
from .free_text import REDACTED, shown_sentence
from .objects import hide_secrets
from .rendering import without_secrets

__all__ = ["REDACTED", "Copies", "hide_secrets", "shown_sentence", "without_secrets"]
