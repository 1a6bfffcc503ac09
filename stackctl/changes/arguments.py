"""The flags that every command shares if it prints the report of a change."""

import argparse

from .formats import FORMATS

_ACCEPT_HELP = "accept the blocking changes to one object; the report gives the token"


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
    add_accept_argument(parser)


def add_accept_argument(parser: argparse.ArgumentParser, meaning: str = _ACCEPT_HELP) -> None:
    parser.add_argument(
        "--accept", action="append", default=[], metavar="TOKEN", help=f"{meaning} (repeatable)"
    )
