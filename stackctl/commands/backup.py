"""`stackctl backup now|list|verify|repair`: takes, lists, checks and repairs restore points."""

import argparse
import dataclasses
import json

from ..backups.application import (
    ApplicationBackups,
    add_application_arguments,
    add_point_arguments,
    chosen_backups,
)
from ..backups.points import choose
from ..live.applications import for_each_application
from ..terminal import confirm_plan, progress, require_terminal
from . import add_action


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each acts on every application, unless --app names one. See docs/backups.md."
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    now = add_action(actions, "now", "save a restore point, and wait for it")
    listing = add_action(actions, "list", "list the restore points, oldest first")
    verify = add_action(actions, "verify", "read every byte of a restore point")
    repair = add_action(actions, "repair", "make a damaged repository fit for new backups")
    for action in (now, listing, verify, repair):
        add_application_arguments(action)
    listing.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    add_point_arguments(verify)
    repair.add_argument("--yes", "-y", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    chosen = chosen_backups(args, only_one=bool(getattr(args, "point", None)))
    if args.action == "list":
        _list(chosen, args.format)
    elif args.action == "now":
        for_each_application(chosen, _save)
    elif args.action == "repair":
        for_each_application(chosen, lambda each: _repair(each, confirmed=args.yes))
    else:
        for_each_application(chosen, lambda each: _verify(each, args.point, args.source))
    return 0


def _save(backups: ApplicationBackups) -> None:
    progress(f"Backing up {backups.name}")
    print(f"{backups.name}: saved {backups.save('manual')}", flush=True)


def _verify(backups: ApplicationBackups, wanted: str | None, source: str | None) -> None:
    point = choose(backups.points(), wanted, source or backups.stack.name)
    backups.verify(point)
    print(f"{backups.name}: {point.short_id} is whole", flush=True)


def _repair(backups: ApplicationBackups, *, confirmed: bool) -> None:
    if not confirmed:
        require_terminal()
    task = backups.task("repair")
    plan = (
        f"This reads all the backups of {backups.name}. Each damaged restore point is replaced by"
        " one with a new id that lacks the damaged data, which cannot be undone."
    )
    confirm_plan(plan, backups.stack.name, yes=confirmed)
    task.run(backups.stack.cluster, {}, output_of="repair")
    print(f"{backups.name}: the repository is fit for new backups", flush=True)


def _list(chosen: dict[str, ApplicationBackups], form: str) -> None:
    found = {name: backups.points() for name, backups in chosen.items()}
    if form == "json":
        rows = [
            {"app": name, **dataclasses.asdict(point), "time": point.time.isoformat()}
            for name, points in found.items()
            for point in points
        ]
        print(json.dumps({"points": rows}, indent=2))
    else:
        for name, points in found.items():
            print(f"{name}:" if points else f"{name}: no restore points", *points, sep="\n  ")
