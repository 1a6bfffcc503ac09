"""Paperclip and Ruflo on Kubernetes, as a library.

`agent_stack.components` holds the Pulumi components, and `agent_stack.policies` the rules.
In the repository those two are top-level folders. The links to them in this folder are for type
checkers and editors: the wheel has copies, and `aliases.py` imports them from a checkout.
"""

import sys

from .aliases import AliasFinder

sys.meta_path.insert(0, AliasFinder())
