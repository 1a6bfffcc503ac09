"""Keeps the module names of release 0.1.0 importable, as second names for the same modules.

`import components` gives `agent_stack.components`, and likewise for `policies` and for their
submodules, unless the user has Python code of that name. No file is loaded twice, so a class is
one object whichever name it was imported by.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_PACKAGES = ("components", "policies")
_HERE = Path(__file__).resolve().parent
# The folder that holds the two packages: the repository in a checkout, and else this one.
_HOME = _HERE.parent if (_HERE / "top_level").is_dir() else _HERE

_MOVED = {
    "stackctl.checking": "stackctl.project.checking",
    "stackctl.cluster": "stackctl.live.cluster",
    "stackctl.fixes": "stackctl.live.fixes",
    "stackctl.pack": "stackctl.project.pack",
    "stackctl.program": "stackctl.project.rendering",
    "stackctl.sources": "stackctl.project.sources",
    "stackctl.stacks": "stackctl.project.stack_files",
}


class AliasFinder:
    """An import hook that answers only for this distribution's own names."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in _MOVED:
            return _alias(name, _MOVED[name])
        if name in _PACKAGES:
            return _users_own(name) or _alias(name, f"agent_stack.{name}")
        parent, _, child = name.rpartition(".")
        if parent == "agent_stack" and child in _PACKAGES:
            # In a checkout, the folder may have been imported by its short name first.
            if _is_ours(getattr(sys.modules.get(child), "__spec__", None)):
                return _alias(name, child)
            return PathFinder.find_spec(name, [str(_HOME)])
        if parent.partition(".")[0] in ("agent_stack", *_PACKAGES):
            real_parent = getattr(sys.modules.get(parent), "__name__", parent)
            if real_parent != parent:
                return _alias(name, f"{real_parent}.{child}")
        return None


def forget_aliases() -> None:
    """Makes the next `import components` look again for the user's own, and `policies` too."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _PACKAGES and getattr(module, "__name__", name) != name:
            del sys.modules[name]


class _AliasLoader:
    """Puts an existing module under a second name, in place of loading a file."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def create_module(self, spec: ModuleSpec) -> None:
        # Now, before Python puts an empty module under the second name.
        import_module(self._real.name)

    def exec_module(self, module: ModuleType) -> None:
        real_name = self._real.name
        # Submodules too: importing one later would hide a function of the same name in its parent.
        for name, loaded in list(sys.modules.items()):
            if f"{name}.".startswith(f"{real_name}."):
                sys.modules[module.__name__ + name.removeprefix(real_name)] = loaded

    def get_code(self, name: str) -> CodeType:
        """Lets `python -m` run the module by its second name."""
        code: CodeType = self._real.loader.get_code(self._real.name)
        return code


def _alias(name: str, real_name: str) -> ModuleSpec | None:
    if not (real := find_spec(real_name)):
        return None
    loader: Any = _AliasLoader(real)
    return ModuleSpec(name, loader, origin=real.origin)


def _users_own(name: str) -> ModuleSpec | None:
    """Finds the user's module or folder of this name, even a folder with no `__init__.py`."""
    for entry in sys.path:
        spec = PathFinder.find_spec(name, [entry])
        if _is_ours(spec):
            break
        if spec and spec.submodule_search_locations is None:
            if not any(Path(entry).glob("agent_stack-*.dist-info")):  # Else it is our alias module.
                return spec
        # A folder of manifests, or one that `stackctl pack` wrote, has nothing to import.
        elif spec and any(it.name != "__main__.py" for it in Path(entry, name).rglob("*.py")):
            return spec
    return None


def _is_ours(spec: ModuleSpec | None) -> bool:
    return bool(spec and spec.origin and Path(spec.origin).resolve().parents[1] == _HOME)
