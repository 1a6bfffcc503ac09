"""Finds a project's Python program, runs it in this process, and explains why it failed."""

import contextlib
import runpy
import sys
import traceback
from collections.abc import Collection, Iterator
from pathlib import Path

import pulumi

from agent_stack.aliases import forget_aliases

from ..errors import BadInput
from ..terminal import printable
from .stack_files import PROJECT_FILE, StackFile


def find_program(stack_file: StackFile) -> Path | None:
    """Returns the file that Pulumi would run, or None for a stack file outside any project."""
    if (folder := stack_file.project_folder) is None:
        return None
    runtime = stack_file.project_settings.get("runtime", "python")
    if (language := runtime.get("name") if isinstance(runtime, dict) else runtime) != "python":
        raise BadInput(
            f"{folder / PROJECT_FILE}: stackctl can run only a Python program, and the runtime is"
            f" {printable(str(language))}. To apply the policies, write a pack with"
            " `stackctl pack DIR`, and run `pulumi preview --policy-pack DIR`"
        )
    main = (folder / str(stack_file.project_settings.get("main") or "")).absolute()
    program = main if main.is_file() or main.suffix == ".py" else main / "__main__.py"
    if not program.is_file():
        raise BadInput(f"{folder} has a {PROJECT_FILE}, but there is no {program} to run")
    return program


@contextlib.contextmanager
def inside_program_folder(program: Path | None) -> Iterator[None]:
    """Makes the program's folder the working folder, and the first place to import from.

    Afterwards the project's own modules are forgotten. One that declares resources when it is
    imported would otherwise declare none for the next stack.
    """
    if program is None:
        yield
        return
    forget_aliases()
    loaded, folder = set(sys.modules), program.parent.resolve()
    sys.path.insert(0, str(folder))
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        for name in [it for it in sys.modules.keys() - loaded if _is_projects_module(it, folder)]:
            del sys.modules[name]
        sys.path.remove(str(folder))


def run_program(program: Path | None) -> None:
    """Runs the file as `__main__`. Outside a project, it runs agent-stack's own program."""
    if program is None:
        from agent_stack.components import deploy, read_settings

        for name, value in deploy(read_settings()).items():
            pulumi.export(name, value)
        return
    try:
        runpy.run_path(str(program), run_name="__main__")
    except SystemExit as stop:
        # Pulumi takes an exit with 0 for the normal end of the program.
        if stop.code:
            raise pulumi.RunError(f"the program exits with {stop.code!r}") from None


def describe_failure(error: BaseException, stack_file: StackFile, invoked: Collection[str]) -> str:
    """Returns the message for a failed run. `invoked` lists the provider functions it called."""
    if isinstance(error, pulumi.RunError):
        # Recognised by an attribute, since the program may have its own copy of the components.
        if not (problems := getattr(error, "problems", None)):
            return f"{stack_file.shown}: {error}"
        placed = sorted((*stack_file.place_of(it.path), str(it)) for it in problems)
        lines = [f"{printable(file)}:{line}: {problem}" for file, line, problem in placed]
        return "\n  ".join(["invalid settings:", *lines])
    cause = printable(" ".join(f"{type(error).__name__}: {error}".split()))
    lines = [f"{stack_file.shown}: the program fails with {cause}"]
    frames = traceback.extract_tb(error.__traceback__)
    if own := [it for it in frames if _is_inside(it.filename, stack_file.project_folder)]:
        lines.append(f"It was raised from {own[-1].filename}:{own[-1].lineno}.")
    if isinstance(error, ModuleNotFoundError):
        lines.append(f"stackctl runs it with {sys.executable}, so install its packages there.")
    elif invoked:
        lines.append(
            f"stackctl runs no provider, so {', '.join(sorted(invoked))} returned nothing."
            " If that is the cause, call the `_output` form, whose result may be unknown."
        )
    return "\n  ".join(lines)


def _is_projects_module(name: str, folder: Path) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None)
    if not spec or spec.name.startswith(("agent_stack.", "stackctl.")):
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or ()
    return any(_is_inside(place, folder) for place in places)


def _is_inside(file: str, folder: Path | None) -> bool:
    """Whether the file is the project's own, and not a package in a virtualenv inside it."""
    return bool(folder and file.startswith(f"{folder.resolve()}/")) and "site-packages" not in file
