"""Saves, lists and verifies an application's backups, with the pod templates in the cluster."""

import argparse
import re
from dataclasses import dataclass
from typing import Any

from agent_stack.policies.kube import Manifest, name_of, namespace_of

from ..errors import BadInput, Failure
from ..live import LiveStack
from ..live.applications import backup_schedules, choose_applications, server_image
from ..live.cluster import DEPLOYMENT, Kind, deployed
from ..project.arguments import add_stack_arguments
from ..terminal import progress
from .jobs import Task
from .points import RestorePoint, parse_points

CRON_JOB = Kind("batch/v1", "CronJob")
POD_TEMPLATE = Kind("v1", "PodTemplate")
# For a CronJob whose deadline a patch has removed.
_LONGEST_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class ApplicationBackups:
    """The backups of one application. Each operation runs as a Job in the cluster."""

    stack: LiveStack
    name: str
    """The name of the application's Deployment."""
    namespace: str
    schedule: str
    """The name of the backup's CronJob, with which the names of its PodTemplates start."""

    def save(self, reason: str) -> str:
        """Saves a restore point, and returns its short id."""
        task = self.task(reason, self._job_spec()["template"])
        env = {"REASON": reason}
        # After a deploy that failed halfway, the CronJob may name an image that never ran.
        if server := self.stack.cluster.get(DEPLOYMENT, self.name, self.namespace):
            env["IMAGE"] = server_image(server)
        log = task.run(self.stack.cluster, env, output_of="save")
        saved = re.search(r"^saved ([0-9a-f]{8})", log, re.MULTILINE)
        if not saved:
            raise Failure("the backup's log names no restore point")
        return saved[1]

    def points(self) -> list[RestorePoint]:
        return parse_points(self.task("list").run(self.stack.cluster, {}, output_of="list"))

    def verify(self, point: RestorePoint) -> dict[str, str]:
        """Reads every byte of a restore point, and returns its `format`, `image` and `volumes`."""
        progress(f"Checking {point}")
        log = self.task("verify").run(self.stack.cluster, {"POINT": point.id}, output_of="fetch")
        return dict(re.findall(r"^about (\w+)=(.*)$", log, re.MULTILINE))

    def task(self, action: str, template: Manifest | None = None) -> Task:
        """Returns a task. For `list`, `verify` and `restore`, a PodTemplate gives the template."""
        name = f"{self.schedule}-{action}"
        template = template or self._deployed(POD_TEMPLATE, name)["template"]
        seconds = self._job_spec().get("activeDeadlineSeconds", _LONGEST_SECONDS)
        return Task(name, self.namespace, template, seconds)

    def _job_spec(self) -> Any:
        return self._deployed(CRON_JOB, self.schedule)["spec"]["jobTemplate"]["spec"]

    def _deployed(self, kind: Kind, name: str) -> Manifest:
        return deployed(self.stack.cluster, kind, name, self.namespace, "backups")


def backups_of(stack: LiveStack) -> dict[str, ApplicationBackups]:
    """Returns the stack's backups by the name of their application."""
    return {
        name: ApplicationBackups(stack, name, namespace_of(schedule), name_of(schedule))
        for name, schedule in backup_schedules(stack.resolution.rendering)
    }


def no_backups(stack: LiveStack) -> BadInput:
    """Returns the error for a stack without backups, which says how to turn them on."""
    lacks = stack.lacks("backups", "a backup section", "Site(backup=...)")
    return BadInput(f"{lacks}\nWith `backup.volume` they need no bucket: see docs/backups.md.")


def add_application_arguments(parser: argparse.ArgumentParser) -> None:
    add_stack_arguments(parser)
    parser.add_argument("--app", metavar="NAME", help="an application, if the stack has several")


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


def chosen_backups(args: argparse.Namespace, *, only_one: bool) -> dict[str, ApplicationBackups]:
    """Opens the stack, and returns the backups of the applications that `--app` selects."""
    stack = LiveStack.open(args)
    if not (every := backups_of(stack)):
        raise no_backups(stack)
    return choose_applications(every, args.app, only_one=only_one)
