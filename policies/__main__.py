"""The script that `pulumi --policy-pack` runs."""

import gc
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

# The engine waits for this process, which makes many objects and next to no garbage.
gc.freeze()
gc.set_threshold(100_000)

# Pulumi runs this folder as a script. Load it as a package, under a name of its own, so that
# relative imports work whatever the folder is called and whatever else is installed.
PACKAGE = "agent_stack_policies"

folder = Path(__file__).resolve().parent
spec = spec_from_file_location(PACKAGE, folder / "__init__.py")
assert spec and spec.loader
sys.modules[PACKAGE] = module_from_spec(spec)
spec.loader.exec_module(sys.modules[PACKAGE])

import_module(f"{PACKAGE}.crossguard").serve(folder)
