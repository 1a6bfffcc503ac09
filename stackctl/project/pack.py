"""Writes the policy pack as Pulumi runs it: a folder that names a virtualenv."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from agent_stack import policies
from agent_stack.policies.config import CONFIG_VARIABLE, find_config

from ..errors import BadInput

SOURCE = Path(policies.__file__).parent
_PACK_FILE = "PulumiPolicy.yaml"
_MAIN = b'''"""Written by `stackctl pack`. Runs the policies of the installed agent-stack."""

from pathlib import Path

from agent_stack.policies.crossguard import serve

serve(Path(__file__).parent)
'''
_RELEASED_MAIN = _MAIN.replace(b"agent_stack.", b"")


def write_pack(folder: Path) -> None:
    """Writes a pack into a folder that is new, empty, or holds a pack written earlier."""
    main = folder / "__main__.py"
    try:
        is_ours = main.is_file() and main.read_bytes() in (_MAIN, _RELEASED_MAIN)
        if not is_ours and folder.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} is not empty; choose a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in pack_files(_own_virtualenv(folder)).items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise BadInput(f"{folder}: {error.strerror}") from None


@contextmanager
def runnable_pack() -> Iterator[Path]:
    """Yields a folder for `--policy-pack`: `policies/` in a clone, and else a temporary one."""
    if SOURCE.with_name(".venv").is_dir():
        yield SOURCE
        return
    with tempfile.TemporaryDirectory(prefix="stackctl-pack-") as folder:
        write_pack(Path(folder))
        yield Path(folder)


def pack_variables(policy_config: Path | None) -> dict[str, str]:
    """Returns the environment variables that give the pack this command's policy config."""
    path = policy_config or find_config(Path.cwd())
    return {CONFIG_VARIABLE: str(path.absolute())} if path else {}


def pack_files(virtualenv: str | None) -> dict[str, bytes]:
    """Returns a pack's files by name. `virtualenv` is a path from the pack's folder."""
    pack = yaml.safe_load((SOURCE / _PACK_FILE).read_bytes())
    options = pack["runtime"]["options"]
    del options["virtualenv"]
    if virtualenv:
        options["virtualenv"] = virtualenv
    return {"__main__.py": _MAIN, _PACK_FILE: yaml.safe_dump(pack, sort_keys=False).encode()}


def _own_virtualenv(folder: Path) -> str | None:
    if sys.prefix == sys.base_prefix:
        return None
    # Relative, so that the folder can be committed beside a project's own virtualenv.
    return os.path.relpath(Path(sys.prefix).resolve(), folder.resolve())
