"""`stackctl backup now|list|verify`: takes, lists and checks restore points."""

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
from ..terminal import progress
from . import add_action


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each acts on every application, unless --app names one. See docs/backups.md."
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    now = add_action(actions, "now", "save a restore point, and wait for it")
    listing = add_action(actions, "list", "list the restore points, oldest first")
    verify = add_action(actions, "verify", "read every byte of a restore point")
    for action in (now, listing, verify):
        add_application_arguments(action)
    listing.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    add_point_arguments(verify)


def run(args: argparse.Namespace) -> int:
    chosen = chosen_backups(args, only_one=bool(getattr(args, "point", None)))
    if args.action == "list":
        _list(chosen, args.format)
    elif args.action == "now":
        for_each_application(chosen, _save)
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
