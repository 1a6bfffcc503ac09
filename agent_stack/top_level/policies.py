"""The name that release 0.1.0 gave to `agent_stack.policies`."""

import sys
from importlib import import_module

# agent_stack installs the import hook that decides what this name gives, so import it again.
import_module("agent_stack")
del sys.modules[__name__]
import_module(__name__)
