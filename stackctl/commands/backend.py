"""`stackctl backend init|versions|restore|reclaim`: sets up and repairs Pulumi's state."""

import argparse
import itertools
import json
import re
import shlex
import sys
from pathlib import Path

from ..backend.bucket import prepare_bucket
from ..backend.key import default_alias, prepare_key
from ..backend.store import backend_url, open_store, secrets_provider_url
from ..backend.versions import StateHistory
from ..errors import BadInput
from ..project.arguments import STACK_HELP
from ..project.stack_files import (
    DEFAULT_PROJECT,
    PROJECT_FILE,
    StackFile,
    current_folder,
    default_stack,
    find_project,
    find_stack,
    stacks_in,
)
from ..project.state import State
from ..project.urns import Urn
from ..terminal import printable, progress
from . import add_action

_NO_KMS = "NOT SUPPORTED: this store has no KMS, so each stack takes a passphrase"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Credentials are found as the AWS CLI finds them. See docs/environments.md."
    place = argparse.ArgumentParser(add_help=False)
    place.add_argument("bucket", metavar="BUCKET", help="the bucket that holds Pulumi's state")
    place.add_argument("--endpoint", metavar="URL", help="a compatible store, in place of AWS")
    place.add_argument("--region", help="default: your AWS configuration's, else us-east-1")
    one_stack = argparse.ArgumentParser(add_help=False)
    one_stack.add_argument("--stack", "-s", metavar="NAME", help=STACK_HELP)
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    init = add_action(
        actions, "init", "prepare a bucket and a key, and print how to use them", parents=[place]
    )
    init.add_argument(
        "--stack", "-s", metavar="NAME", help="the stack to print a line for (default: all)"
    )
    secrets = init.add_mutually_exclusive_group()
    secrets.add_argument("--key", metavar="ALIAS", help="the KMS key (default: alias/BUCKET)")
    secrets.add_argument(
        "--passphrase", action="store_true", help="use a passphrase, and no KMS key"
    )

    versions = add_action(
        actions, "versions", "list a stack's restorable states", parents=[place, one_stack]
    )
    versions.add_argument(
        "--limit", type=int, default=20, metavar="N", help="list at most N (default: 20)"
    )
    restore = add_action(
        actions, "restore", "make an older state the current one", parents=[place, one_stack]
    )
    restore.add_argument("--version", required=True, metavar="ID", help="as `versions` lists it")
    add_action(
        actions,
        "reclaim",
        "add missing objects to state, between `pulumi stack export` and `import`",
        parents=[one_stack],
        epilog="It reads the state on stdin, and writes it to stdout. See docs/recovery.md.",
    )


def run(args: argparse.Namespace) -> int:
    actions = {"init": _init, "versions": _versions, "restore": _restore, "reclaim": _reclaim}
    actions[args.action](args)
    return 0


def _init(args: argparse.Namespace) -> None:
    if args.key and not re.fullmatch(r"alias/(?!aws/)[-/\w]{1,250}", args.key, re.ASCII):
        raise BadInput("--key: expected alias/NAME, of letters, digits, -, _ and /")
    provider = "passphrase"
    with open_store(args.bucket, args.endpoint, args.region) as store:
        for subject, status in prepare_bucket(store):
            _report(subject, status)
        alias = args.key or default_alias(store.bucket)
        if args.passphrase:
            _report("secrets", "each stack takes a passphrase")
        elif key := prepare_key(store, alias):
            _report("secrets", key)
            provider = secrets_provider_url(alias, store.region, store.endpoint)
        elif args.key:
            raise BadInput("--key: this store has no KMS; leave it out to use a passphrase")
        else:
            _report("secrets", _NO_KMS)
    print(shlex.join(["pulumi", "login", backend_url(store.bucket, store.region, store.endpoint)]))
    in_project = [each.name for each in stacks_in(current_folder())]
    for stack in [args.stack] if args.stack else in_project or ["dev"]:
        print(shlex.join(["pulumi", "stack", "init", stack, "--secrets-provider", provider]))


def _report(subject: str, status: str) -> None:
    progress(f"{subject + ':':<15}{printable(status)}")


def _versions(args: argparse.Namespace) -> None:
    if args.limit < 1:
        raise BadInput("--limit: expected 1 or more")
    stack = _stack_name(args)
    with open_store(args.bucket, args.endpoint, args.region) as store:
        usable = StateHistory(store, _project_name(), stack).usable()
        for version, resources in itertools.islice(usable, args.limit):
            saved = f"{version.saved:%Y-%m-%d %H:%M:%S %Z}"
            print(f"{saved}  {resources:>4} resources  {printable(version.id)}")


def _restore(args: argparse.Namespace) -> None:
    stack = _stack_name(args)
    with open_store(args.bucket, args.endpoint, args.region) as store:
        progress(printable(f"Stack: {stack}. Bucket: {store.bucket}. No cluster is changed."))
        StateHistory(store, _project_name(), stack).restore(args.version)
    progress("Restored. Reclaim and refresh before any `up`: see docs/recovery.md.")


def _stack_name(args: argparse.Namespace) -> str:
    return default_stack("give --stack NAME") if args.stack is None else str(args.stack)


def _project_name() -> str:
    """Returns the project's name without the stack's file, which `pulumi stack rm` deletes."""
    folder = find_project(Path.cwd())
    return StackFile(folder / PROJECT_FILE, "", folder).project if folder else DEFAULT_PROJECT


def _reclaim(args: argparse.Namespace) -> None:
    from ..backend.reclaim import provider_of, reclaim  # These import Pulumi.
    from ..live.cluster import Cluster
    from ..live.resolution import resolve
    from ..live.stack import announce
    from ..project.kube_context import kube_context
    from ..project.rendering import render

    stack_file = find_stack(_stack_name(args), None)
    try:
        exported = json.loads("" if sys.stdin.isatty() else sys.stdin.buffer.read())
        state = State({"deployment": exported["deployment"]})
        urns = [Urn.parse(each.urn) for each in state.resources]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BadInput("expected the output of `pulumi stack export` on stdin") from None
    if any((urn.stack, urn.project) != (stack_file.name, stack_file.project) for urn in urns):
        raise BadInput(f"the state on stdin is not that of {stack_file.name}")
    context = kube_context(stack_file, [provider_of(state)])
    announce(stack_file, context)
    cluster = Cluster(context)
    resolution = resolve(render(stack_file), cluster, state)
    outcomes = reclaim(state, resolution.rendering.resources, cluster.live)
    lines = [printable(f"{name}: {outcome}") for name, outcome in outcomes.items()]
    lines += (
        printable(f"{name}: was not checked, as {why}") for name, why in resolution.unresolved
    )
    progress("\n".join(lines) or "The state lacks nothing.")
    json.dump(exported, sys.stdout)
