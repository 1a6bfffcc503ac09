"""Keeps a project's virtualenv in step with its requirements, and runs the stackctl in it.

The engine runs the program with the project's packages. A stackctl of another version would review
one set of objects while Pulumi deploys another.
"""

import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import BadInput, Failure
from ..terminal import progress
from .layout import INSTALLED, REQUIREMENTS, SCHEMA, VENDOR, VIRTUALENV

_LINES_SHOWN = 15
_PINNED = re.compile(r"^(?![ \t]*#).*agent[-_]stack.*", re.MULTILINE | re.IGNORECASE)
# Not `-m stackctl`, which would find the install unfinished and start another.
_PRINT_SCHEMA = "from stackctl.cli import main; raise SystemExit(main(['schema']))"


def run_projects_stackctl(project: Path, arguments: Sequence[str]) -> None:
    """Replaces this process with the project's own stackctl. Returns if this is that one."""
    if install(project) or not _runs_in(project):
        python = _python(project)
        os.execv(python, [python, "-P", "-m", "stackctl", *arguments])


def install(project: Path) -> bool:
    """Installs the requirements, unless they are installed. Returns whether it did."""
    try:
        if _is_current(project):
            return False
        with _locked(project):
            if not _is_current(project):  # Another stackctl may have held the lock.
                _install(project)
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    return True


def build_wheel(source: Path, folder: Path) -> Path:
    """Builds a wheel of a checkout in an empty folder, and returns its path."""
    _pip(_python_with_pip(folder), "wheel", "--no-deps", str(source), folder=folder)
    return next(folder.glob("*.whl"))


def pinned_line(project: Path) -> str | None:
    """Returns the line of the project's requirements that names this package, if there is one."""
    file = project / REQUIREMENTS
    found = _PINNED.search(file.read_text(errors="replace")) if file.is_file() else None
    return found[0].strip() if found else None


def install_former_version(old: Path, new: Path) -> Path | None:
    """Installs the agent-stack that a temporary copy of an old commit pins, if it is another.

    It returns the folder to import that version from.
    """
    line = pinned_line(old)
    if not line or (line, _digests(old)) == (pinned_line(new), _digests(new)):
        return None
    progress("The base pins another agent-stack. Installing it, to render the old side.")
    folder = Path(tempfile.mkdtemp(dir=old))
    (folder / REQUIREMENTS).write_text(line)
    options = ("--no-deps", f"--target={folder}/packages", f"--requirement={folder / REQUIREMENTS}")
    _pip(_python_with_pip(folder), "install", *options, folder=old)
    return folder / "packages"


def _python_with_pip(scratch: Path) -> str:
    """Returns this Python, or a new virtualenv's if it lacks pip, as after `uv tool install`."""
    return sys.executable if importlib.util.find_spec("pip") else _create(scratch)


def _install(project: Path) -> None:
    wanted, record, python = _wanted(project), project / INSTALLED, _python(project)
    progress(f"Installing {REQUIREMENTS} into {project / VIRTUALENV} (a minute or two)")
    # A first install that was cut short leaves packages that look whole and are not.
    is_broken = record.exists() and not (record.stat().st_size and Path(python).exists())
    if is_broken and not _runs_in(project):
        shutil.rmtree(project / VIRTUALENV)
    if is_new := not Path(python).exists():
        record.parent.mkdir(exist_ok=True)
        record.touch()
        record.with_name(".gitignore").write_text("*\n")
        _create(project)
    else:
        # If this install fails and the user undoes the edit, the old packages must be put back.
        record.write_text("# An install began, and has not ended.\n")
        # `uv venv` leaves pip out, and Pulumi needs it.
        if not Path(python).with_name("pip").exists():
            _run([python, "-m", "ensurepip", "--default-pip"], project)
    if not _install_with_uv(project):
        if not is_new:
            # pip takes two commits, or two wheels, for the same if their versions are equal.
            replace = ("--force-reinstall", "--no-deps")
            _pip(python, "install", *replace, "--requirement", REQUIREMENTS, folder=project)
        _pip(python, "install", "--requirement", REQUIREMENTS, folder=project)
    (project / SCHEMA).write_text(_run([python, "-P", "-c", _PRINT_SCHEMA], project))
    record.write_bytes(wanted)


def _create(folder: Path) -> str:
    """Makes a virtualenv with pip, which Pulumi needs in it, and returns its Python."""
    _run([sys.executable, "-m", "venv", VIRTUALENV], folder)
    return _python(folder)


def _pip(python: str, *arguments: str, folder: Path) -> None:
    _run([python, "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments], folder)


def _install_with_uv(project: Path) -> bool:
    """Tries uv, which takes a fraction of pip's time, but does not read pip's configuration."""
    if not (uv := shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)):
        return False
    options = ("--python", _python(project), "--reinstall-package", "agent-stack")
    try:
        _run([uv, "pip", "install", "--compile-bytecode", *options, "-r", REQUIREMENTS], project)
    except Failure:
        return False
    return True


def _run(command: list[str], folder: Path) -> str:
    # With PYTHONPATH, an installer would take the packages that it names for installed.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        ending = "\n".join((done.stdout + done.stderr).splitlines()[-_LINES_SHOWN:])
        raise Failure(
            f"the project's packages could not be installed:\n{ending}\n"
            f"Clear the cause, which may be in {REQUIREMENTS}, and run this again."
        )
    return done.stdout


def _python(project: Path) -> str:
    return str(project.absolute() / VIRTUALENV / "bin" / "python")


def _runs_in(project: Path) -> bool:
    return Path(sys.prefix).resolve() == (project / VIRTUALENV).resolve()


def _wanted(project: Path) -> bytes:
    """Returns the requirements, and a digest of each wheel, since a new one may keep its name."""
    return (project / REQUIREMENTS).read_bytes() + _digests(project).encode()


def _digests(project: Path) -> str:
    wheels = sorted((project / VENDOR).glob("*.whl"))
    return "".join(f"# {hashlib.sha256(it.read_bytes()).hexdigest()}\n" for it in wheels)


def _is_current(project: Path) -> bool:
    record = project / INSTALLED
    is_there = record.exists() and Path(_python(project)).exists()
    return is_there and record.read_bytes() == _wanted(project) != b""


@contextmanager
def _locked(project: Path) -> Iterator[None]:
    descriptor = os.open(project, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
