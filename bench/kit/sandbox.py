"""A sandbox for one benchmark."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stackctl.sandbox import kubeconfig, lifecycle, project_files
from stackctl.sandbox.folder import Sandbox

from .programs import PROJECT


@contextmanager
def running_sandbox(folder: Path) -> Iterator[dict[str, str]]:
    """Runs a sandbox, and yields the environment that points `pulumi` and `kubectl` at it."""
    sandbox = Sandbox(folder / "sandbox")
    lifecycle.start(sandbox, owner=os.getpid())
    try:
        kubeconfig.add_contexts(sandbox.kubeconfig, project_files.all_contexts(PROJECT))
        yield sandbox.environment(os.environ)
    finally:
        lifecycle.stop(sandbox)
