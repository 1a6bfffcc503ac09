"""The sandbox's kubeconfig: one cluster, under every context name that the stacks use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from .folder import write_atomically

NAME = "sandbox"


def write(path: Path, server: str, authority: Path, token: str) -> None:
    """Writes a kubeconfig with one context, `sandbox`."""
    cluster = {"server": server, "certificate-authority": str(authority)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": NAME, "cluster": cluster}],
        "users": [{"name": NAME, "user": {"token": token}}],
        "contexts": [_context(NAME)],
        "current-context": NAME,
    }
    write_atomically(path, yaml.safe_dump(config))


def add_contexts(path: Path, names: Iterable[str]) -> None:
    """Adds a context for each name that the kubeconfig lacks. All of them lead to the sandbox."""
    config = yaml.safe_load(path.read_bytes())
    if missing := set(names) - {context["name"] for context in config["contexts"]}:
        config["contexts"] += map(_context, sorted(missing))
        write_atomically(path, yaml.safe_dump(config))


def _context(name: str) -> dict[str, Any]:
    return {"name": name, "context": {"cluster": NAME, "user": NAME}}
