"""`stackctl sandbox start|stop|env|url`: runs a local stand-in for a cluster."""

import argparse
import os
import shlex
from pathlib import Path

from ..errors import Failure
from ..project.stack_files import current_folder, find_stack
from ..sandbox import kubeconfig, lifecycle, project_files
from ..sandbox.folder import Sandbox
from ..terminal import progress
from . import add_action


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It lives in the project's .sandbox, or where AGENT_STACK_SANDBOX says."
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    start = add_action(actions, "start", "install what is missing, and start the cluster")
    start.add_argument(
        "--crds",
        type=Path,
        metavar="DIR",
        help="install these definitions in place of the sandbox's own, which accept any spec",
    )
    start.add_argument(
        "--stack",
        metavar="NAME",
        help="stand in for this stack's cluster, and refuse if it already stands in for another",
    )
    start.add_argument(
        "--applications",
        action="store_true",
        help="run Paperclip, PostgreSQL and backup Jobs as processes on this machine",
    )
    add_action(actions, "stop", "stop the cluster, and discard its objects and Pulumi state")
    add_action(actions, "env", 'print shell settings: eval "$(stackctl sandbox env)"')
    add_action(actions, "url", "print the loopback URL of the Paperclip that runs in it")


def run(args: argparse.Namespace) -> int:
    project = current_folder()
    sandbox = Sandbox.of_project(project)
    actions = {"start": _start, "stop": _stop, "env": _env, "url": _url}
    actions[args.action](args, project, sandbox)
    return 0


def _start(args: argparse.Namespace, project: Path, sandbox: Sandbox) -> None:
    stack = find_stack(args.stack, None) if args.stack is not None else None
    if not lifecycle.start(sandbox, args.crds, applications=args.applications):
        if args.crds:
            raise Failure("the sandbox is already running: stop it first, to change its CRDs")
        if args.applications and not sandbox.runs_applications.exists():
            raise Failure(
                "the sandbox is already running, without the applications. "
                "Discard it first, with `stackctl sandbox stop`."
            )
        progress("The sandbox is already running.")
    if contexts := project_files.all_contexts(project):
        kubeconfig.add_contexts(sandbox.kubeconfig, contexts)
    else:
        progress(
            "No stack file names a kube context. If the program names one in code, add it:\n"
            f"  {shlex.quote(str(sandbox.bin / 'kubectl'))} config set-context NAME "
            f"--cluster=sandbox --user=sandbox --kubeconfig={shlex.quote(str(sandbox.kubeconfig))}"
        )
    if stack and (own := project_files.stack_contexts(project, stack.path)):
        lifecycle.stand_in_for(sandbox, own[0])


def _stop(args: argparse.Namespace, project: Path, sandbox: Sandbox) -> None:
    stopped = lifecycle.stop(sandbox)
    progress("The sandbox is stopped." if stopped else "No sandbox is running.")


def _env(args: argparse.Namespace, project: Path, sandbox: Sandbox) -> None:
    if not lifecycle.is_running(sandbox):
        # `eval` of nothing succeeds, and `&& pulumi up` would then meet the real cluster.
        print("false")
        raise Failure("no sandbox is running: start one with `stackctl sandbox start`")
    kubeconfig.add_contexts(sandbox.kubeconfig, project_files.all_contexts(project))
    print(_shell_settings(sandbox))


def _url(args: argparse.Namespace, project: Path, sandbox: Sandbox) -> None:
    if not (lifecycle.is_running(sandbox) and sandbox.runs_applications.exists()):
        raise Failure(
            "no sandbox runs the applications: "
            "start one with `stackctl sandbox start --applications`, and deploy to it"
        )
    if not (urls := sandbox.urls.exists() and sandbox.urls.read_text()):
        raise Failure("no Paperclip is ready in the sandbox: `stackctl doctor` says why")
    print(urls, end="")


def _shell_settings(sandbox: Sandbox) -> str:
    ambient = os.environ.keys() - sandbox.environment(os.environ).keys()
    variables = sandbox.variables(os.environ.get("PATH", os.defpath))
    unset = [f"unset {name}" for name in sorted(ambient) if name.isidentifier()]
    return "\n".join(unset + [f"export {k}={shlex.quote(v)}" for k, v in variables.items()])
