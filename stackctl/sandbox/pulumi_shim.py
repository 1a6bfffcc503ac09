"""The sandbox's `pulumi`: the real one, pointed at a private copy of the stack file.

Pulumi writes its passphrase's salt into the stack file. Left there, the sandbox's salt would be
committed and bind a real deployment to a throwaway passphrase. The other way round, a real
stack's salt or KMS key cannot be used in the sandbox.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

import yaml

from ..errors import BadInput, Failure
from . import kubeconfig, project_files, stack_copy
from .folder import Sandbox

STACK_FILE_COMMANDS = {"up", "update", "preview", "pre", "destroy", "down", "dn"}
STACK_FILE_COMMANDS |= {"refresh", "import", "watch"}


def redirect(sandbox: Sandbox, pulumi: str, arguments: list[str]) -> list[str]:
    """Creates the stack if it is new, and returns the options to add to `pulumi`'s arguments."""
    options, words = _parse(arguments)
    project = project_files.find_project(Path(options.cwd).resolve())
    backend = os.environ.get("PULUMI_BACKEND_URL", "")
    if not project or not words or options.help or not backend.startswith(sandbox.data.as_uri()):
        return []
    if words[:2] == ["stack", "select"] and (chosen := options.stack or "".join(words[2:3])):
        _create_if_missing(pulumi, project, chosen)
    if words[0] not in STACK_FILE_COMMANDS:
        return []

    stack = options.stack or _selected_stack(pulumi, project)
    usual_file = project_files.stack_folder(project) / f"Pulumi.{_short_name(stack)}.yaml"
    stack_file = Path(options.cwd, options.config_file or usual_file)
    if "kubernetes:kubeconfig" in project_files.stack_config(project, stack_file):
        raise BadInput(
            f"{stack_file} or Pulumi.yaml sets kubernetes:kubeconfig, "
            "which leads out of the sandbox"
        )
    kubeconfig.add_contexts(sandbox.kubeconfig, project_files.stack_contexts(project, stack_file))
    if options.config_file or stack_file.exists():
        _create_if_missing(pulumi, project, stack)
    if options.config_file:
        return []

    key = hashlib.sha256(f"{backend} {project}".encode()).hexdigest()[:12]
    copy = sandbox.data / "stack-files" / key / stack_file.name
    stack_copy.refresh(copy, stack_file, [pulumi, f"--cwd={project}", f"--stack={stack}"])
    # These are options and not variables, because older engines ignore the variables.
    return [f"--stack={stack}", f"--config-file={copy}"]


def _parse(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser("pulumi", add_help=False, allow_abbrev=False)
    parser.add_argument("-s", "--stack", default=os.environ.get("PULUMI_STACK"))
    parser.add_argument("-C", "--cwd", default=".")
    parser.add_argument("-h", "--help", action="store_true")
    # The other options that take a value and may come before the command.
    for flag in ("--config-file", "--color", "--tracing", "--profiling", "-v", "--verbose"):
        parser.add_argument(flag)
    options, rest = parser.parse_known_args(arguments)
    return options, [word for word in rest if not word.startswith("-")]


def _short_name(stack: str) -> str:
    """Returns the last part of a stack's name, which may be `organization/project/stack`."""
    return stack.rpartition("/")[2]


def _selected_stack(pulumi: str, project: Path) -> str:
    command = [pulumi, "stack", "--show-name", "--non-interactive"]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if result.returncode:
        raise BadInput("no stack is selected: pass --stack NAME, or `pulumi stack select NAME`")
    return result.stdout.strip()


def _create_if_missing(pulumi: str, project: Path, stack: str) -> None:
    if not (name := str(project_files.project_settings(project).get("name", ""))):
        return  # Pulumi explains a broken project file.
    backend = Path(unquote(os.environ["PULUMI_BACKEND_URL"].removeprefix("file://")))
    if (backend / ".pulumi" / "stacks" / name / f"{_short_name(stack)}.json").exists():
        return
    # `stack init` writes the salt too, so it runs elsewhere. The state keeps the salt.
    with tempfile.TemporaryDirectory() as elsewhere:
        project_file = yaml.safe_dump({"name": name, "runtime": "python"})
        Path(elsewhere, "Pulumi.yaml").write_text(project_file)
        command = [pulumi, "stack", "init", "--no-select", "--non-interactive", "--", stack]
        result = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"cannot create the stack {stack}: {result.stderr.strip()}")


def main() -> None:
    root, pulumi, *arguments = sys.argv[1:]
    try:
        added = redirect(Sandbox(Path(root)), pulumi, arguments)
    except Failure as failure:
        print(f"sandbox: {failure}", file=sys.stderr)
        sys.exit(failure.exit_status)
    os.environ.setdefault("GOGC", "400")  # Faster, for more memory while the engine runs.
    os.execv(pulumi, [pulumi, *added, *arguments])


if __name__ == "__main__":
    main()
