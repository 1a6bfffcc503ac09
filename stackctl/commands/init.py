"""`stackctl init`: makes a Pulumi project of the user's own, ready for `stackctl up`.

Each step is skipped if its result exists, so a run that failed or was killed can be repeated.
"""

import argparse
import os
import shlex
from pathlib import Path

from ..errors import BadInput
from ..init import files, keys, pin, repository, stack
from ..init.choices import Choices, checked_host, choose
from ..init.stack_text import stack_text
from ..init.survey import take_survey
from ..live.cluster import Cluster
from ..project import virtualenv
from ..project.engine import passphrase
from ..project.engine.process import Pulumi
from ..project.login import backend_url
from ..project.pulumi_yaml import PulumiYaml
from ..project.stack_files import PROJECT_FILE, StackFile, stacks_in
from ..sandbox.folder import Sandbox
from ..terminal import printable, progress

_API_KEY = "paperclip.secrets.agents.values.ANTHROPIC_API_KEY"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It overwrites no file, and can be run again. See docs/init.md."
    parser.add_argument("folder", type=Path, metavar="DIR", help="the project's folder")
    parser.add_argument("--context", required=True, help="the kubeconfig context to deploy to")
    parser.add_argument("--stack", "-s", metavar="NAME", help="default: the folder's name")
    parser.add_argument("--host", help="Paperclip's host name (default: none, so port-forward)")
    parser.add_argument(
        "--yes", "-y", action="store_true", help="take the suggested answer to each question"
    )


def run(args: argparse.Namespace) -> int:
    folder: Path = args.folder
    host = None if args.host is None else checked_host(args.host)
    if not args.context.isprintable() or not args.context.strip():
        raise BadInput("--context: expected the name of a kubeconfig context")
    files.refuse_another_project(folder)
    name = stack.stack_name(folder, args.stack)
    pulumi, is_pinned = Pulumi(_stack_file(folder, name), name), pin.is_pinned(folder)
    backend = _backend(folder)

    choices = None
    if pulumi.stack_file.path.exists():
        stack.refuse_other_settings(pulumi.stack_file, args.context, host)
    else:
        stack.refuse_a_second_on_the_cluster(folder, args.context)
        progress(f"Reading the cluster {args.context}")
        choices = choose(take_survey(Cluster(args.context)), args.context, host, yes=args.yes)
        _print_choices(choices)
    pinned = {} if is_pinned else pin.own_pin(folder).files
    renovate = files.renovate_files(folder)
    kept = files.write_missing(folder, files.fixed_files() | renovate | pinned)
    _set_up_stack(pulumi, backend, choices)
    virtualenv.install(folder)
    warnings = [*(choices.warnings if choices else ()), repository.start_repository(folder)]
    if not renovate:
        warnings.append(
            "Renovate is configured here already. For image updates, see docs/image-updates.md."
        )
    if kept:
        warnings.append(
            f"These files were kept, and differ from a new project's: {', '.join(kept)}"
        )
    _print_summary(folder, pulumi, [it for it in warnings if it])
    return 0


def _stack_file(folder: Path, name: str) -> StackFile:
    short = name.rpartition("/")[2]
    existing = (it for it in stacks_in(folder) if it.name == short)
    return next(existing, StackFile(folder / f"Pulumi.{short}.yaml", short, folder))


def _backend(folder: Path) -> str:
    project_file = folder / PROJECT_FILE
    settings = PulumiYaml(project_file).data if project_file.exists() else {}
    nearest = next(it for it in (folder, *folder.absolute().parents) if it.is_dir())
    return backend_url(nearest, settings)


def _set_up_stack(pulumi: Pulumi, backend: str, choices: Choices | None) -> None:
    """Writes the stack file, creates and selects the stack, and generates the keys."""
    path, exists = pulumi.stack_file.path, pulumi.export() is not None
    if choices and exists:
        raise BadInput(
            f"Pulumi's backend has a stack {pulumi.stack} already, and this folder lacks its file."
            " New keys would lock you out of its data. Bring its stack file here, or choose another"
            " name with --stack"
        )
    if not exists or keys.missing_keys(pulumi.stack_file):
        stack.obtain_passphrase(pulumi, backend)
    if choices:
        files.write_missing(path.parent, {path.name: stack_text(choices).encode()})
    pulumi.quietly("stack", "select" if exists else "init")
    for key in keys.missing_keys(pulumi.stack_file):
        progress(f"Generating {key}")
        keys.generate_key(pulumi, key)


def _print_choices(choices: Choices) -> None:
    for subject, reason in choices.reasons.items():
        print(f"{subject + ':':<20}{printable(reason)}", flush=True)


def _print_summary(folder: Path, pulumi: Pulumi, warnings: list[str]) -> None:
    path = pulumi.stack_file.path
    print(f"\nThe stack {pulumi.stack} is ready to deploy. Its settings are in {path}.")
    if os.environ.get("PULUMI_CONFIG_PASSPHRASE_FILE") == str(
        Sandbox.of_project(folder).passphrase
    ):
        print("Its keys are encrypted with the sandbox's passphrase, so it is only for trying out.")
    elif passphrase.salt_of(path):
        print("Keep that file and its passphrase safe: without both, the data's keys are lost.")
    else:
        print("Keep that file safe: it holds the data's keys, encrypted.")
    settings = StackFile(path, pulumi.stack, folder).settings
    match settings:
        case {"backup": {"volume": _}}:
            print(
                "Backups are kept on a claim, and do not survive the loss of the cluster."
                " To keep them in a bucket, see docs/backups.md."
            )
    for warning in warnings:
        print(f"warning: {printable(warning)}")
    print("Messages name pages in docs/. That is the manual, in agent-stack's own repository.")
    steps = []
    if folder.resolve() != Path.cwd().resolve():
        steps.append(
            f"cd {shlex.quote(str(folder.absolute() if str(folder)[0] == '-' else folder))}"
        )
    match settings:
        case {"paperclip": {"secrets": {"agents": _}}}:
            pass  # As in a clone, where setting it again would replace the team's key.
        case _:
            steps.append(f"pulumi config set --secret --path {_API_KEY}")
    steps += ["stackctl up", "stackctl bootstrap-admin"]
    if not repository.has_commit(folder):
        steps.append("git add . && git commit -m 'Deploy Paperclip'  # for `stackctl diff --base`")
    print("\nNext:", *steps, sep="\n  ")
