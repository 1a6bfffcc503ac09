"""One application's backups, run from the pod templates that were last deployed."""

import argparse
import re
from dataclasses import dataclass

from agent_stack.policies.kube.fields import Manifest

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.cluster import Kind
from ..project.stack_files import add_stack_arguments
from .jobs import Task
from .points import RestorePoint, parse_points

CRON_JOB = Kind("batch/v1", "CronJob")
POD_TEMPLATE = Kind("v1", "PodTemplate")
# For a CronJob whose deadline a patch has removed.
_LONGEST_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class BackedUp:
    stack: LiveStack
    name: str
    namespace: str

    def save(self, reason: str) -> str:
        """Gives the new restore point's id."""
        job = self._deployed(CRON_JOB)["spec"]["jobTemplate"]["spec"]
        task = self._task(reason, job["template"])
        log = task.run(self.stack.cluster, {"REASON": reason}, output_of="save")
        saved = re.search(r"^saved ([0-9a-f]{8})", log, re.MULTILINE)
        if not saved:
            raise Failure("the backup's log names no restore point")
        return saved[1]

    def points(self) -> list[RestorePoint]:
        return parse_points(self.task("list").run(self.stack.cluster, {}, output_of="list"))

    def verify(self, point: RestorePoint) -> dict[str, str]:
        """Reads every byte of it. Gives what it says of itself: `format`, `image`, `volumes`."""
        log = self.task("verify").run(self.stack.cluster, {"POINT": point.id}, output_of="fetch")
        return dict(re.findall(r"^about (\w+)=(.*)$", log, re.MULTILINE))

    def task(self, action: str) -> Task:
        return self._task(action, self._deployed(POD_TEMPLATE, f"-{action}")["template"])

    def _task(self, action: str, template: Manifest) -> Task:
        job = self._deployed(CRON_JOB)["spec"]["jobTemplate"]["spec"]
        seconds = job.get("activeDeadlineSeconds", _LONGEST_SECONDS)
        return Task(f"{self.name}-backup-{action}", self.namespace, template, seconds)

    def _deployed(self, kind: Kind, suffix: str = "") -> Manifest:
        name = f"{self.name}-backup{suffix}"
        if not (found := self.stack.cluster.get(kind, name, self.namespace)):
            raise Failure(f"there is no {kind.name} {self.namespace}/{name}: deploy backups first")
        return found


def backed_up(stack: LiveStack) -> list[BackedUp]:
    return [
        BackedUp(stack, labels["app.kubernetes.io/name"], metadata["namespace"])
        for metadata in (each["metadata"] for each in stack.rendered("CronJob"))
        if (labels := metadata.get("labels", {})).get("app.kubernetes.io/component") == "backup"
    ]


def add_application_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_arguments(parser)
    parser.add_argument("--app", metavar="NAME", help="paperclip or ruflo, if the stack has both")


def add_point_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "point", nargs="?", metavar="ID", help="a restore point (default: the latest)"
    )
    which.add_argument(
        "--from",
        dest="source",
        metavar="STACK",
        help="take the latest of another stack that backs up to the same place",
    )


def chosen_applications(args: argparse.Namespace, *, only_one: bool = False) -> list[BackedUp]:
    stack = LiveStack.open(args)
    if not (every := backed_up(stack)):
        raise BadInput(f"{stack.rendering.stack_file.shown} backs nothing up: add a backup section")
    chosen = [each for each in every if args.app in (None, each.name)]
    if not chosen or (only_one and len(chosen) > 1):
        raise BadInput(f"choose one with --app: {', '.join(each.name for each in every)}")
    return chosen
