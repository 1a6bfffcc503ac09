"""`stackctl pack`: writes a policy pack folder that runs the installed rules in any project."""

import argparse
import shlex
from pathlib import Path

from ..project.pack import write_pack


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def run(args: argparse.Namespace) -> int:
    write_pack(args.folder)
    print(f"pulumi up --policy-pack {shlex.quote(str(args.folder))}")
    return 0
