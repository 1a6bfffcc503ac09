"""The entry point. Only the chosen command is imported, so `check` never pays for Pulumi."""

import argparse
import functools
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import Failure
from .project.layout import installed_project

_GROUPS = {
    "check and review, with no cluster": {
        "check": "run the policies on a stack or on manifests",
        "diff": "say what a change to a stack or to manifests will do",
        "render": "print the Kubernetes objects of a stack or of manifests",
        "explain": "print what a rule checks, and why",
        "schema": "print what a stack file may contain",
    },
    "deploy": {
        "init": "make a project of your own for a cluster, ready to deploy",
        "preview": "say what a deploy would do to the cluster, drift included",
        "up": "preview, back up and deploy a stack, with the policies attached",
        "adopt": "take over objects that already run, such as Argo CD's",
        "bootstrap-admin": "let in Paperclip's first admin, or a teammate",
    },
    "operate": {
        "doctor": "find the root cause of what is wrong with a deployed stack",
        "resync": "fetch a Secret again, and restart the pods that lack its value",
        "reconcile": "install a shell's inventory, and report each tool that fails",
        "backup": "save, list, verify or repair restore points",
        "restore": "put an application back as it was at a restore point",
        "rollback": "return Paperclip to the image and the data from before the last upgrade",
        "database": "give the database a new password, or a new major version of PostgreSQL",
    },
    "set up": {
        "sandbox": "run a local cluster to try things on",
        "backend": "prepare shared state on S3, and recover it",
        "ci": "review, comment and deploy from a workflow",
        "pack": "write a policy pack folder for another Pulumi project",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}


def _overview() -> str:
    """Returns the list of commands under headings, which argparse itself would not give it."""
    lines = ["The companion to `pulumi` for agent-stack."]
    for heading, group in _GROUPS.items():
        lines += ["", f"{heading}:", *(f"  {name:<17}{summary}" for name, summary in group.items())]
    return "\n".join(lines)


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Too slow to import for every command.

        print(f"stackctl {version('agent-stack')}")
        parser.exit()


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    # Adding an argument builds a formatter, and one with no width imports shutil to find it.
    plain = functools.partial(argparse.HelpFormatter, width=80)
    parser = argparse.ArgumentParser(
        prog="stackctl",
        description=_overview(),
        epilog="Exit status: 0 fine, 1 something blocks or is unhealthy, 2 bad input.",
        formatter_class=plain,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", help="one of those above; each has --help"
    )
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        command = commands.add_parser(name, description=COMMANDS[name], formatter_class=plain)
        if name == chosen:
            module = importlib.import_module(f".commands.{name.replace('-', '_')}", __package__)
            module.configure(command)
            command.set_defaults(run=module.run)
        command.formatter_class = argparse.HelpFormatter
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    return parser


def _project_to_defer_to(arguments: list[str]) -> Path | None:
    """Returns the project around the working folder, if `stackctl init` installed its packages."""
    if arguments[:1] in ([], ["init"]) or not (project := installed_project()):
        return None
    if arguments[0] in ("check", "diff", "render"):
        # Manifests may be a stranger's, so reading them runs nothing from the folder around them.
        args, _ = build_parser(arguments[0]).parse_known_args(arguments)
        if getattr(args, "paths", None) or getattr(args, "old", None):
            return None
    return project


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # Importing makes many objects and next to no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv)
    command = arguments[0] if arguments else None
    try:
        if argv is None and (project := _project_to_defer_to(arguments)):
            from .project.virtualenv import run_projects_stackctl

            run_projects_stackctl(project, arguments)
        args = build_parser(command).parse_args(arguments)
        status: int = args.run(args)
        sys.stdout.flush()
    except Failure as failure:
        print(f"stackctl {command}: {failure}", file=sys.stderr)
        return failure.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Otherwise Python flushes into the closed pipe again at exit, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    if argv is None and args.command == "check" and args.paths:
        os._exit(status)  # It has nothing to clean up, and Python would free every object first.
    return status
