"""The `--timeout` option that the actions share."""

import argparse


def add_timeout_argument(parser: argparse.ArgumentParser, default: str) -> None:
    meaning = f"the longest that any one wait may take (default: {default})"
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help=meaning)


def seconds(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number
