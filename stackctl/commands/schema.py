"""`stackctl schema`: prints what a stack file may contain."""

import argparse
import json

from agent_stack.components.stack import reference


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=["json", "markdown"],
        default="json",
        help="a JSON Schema for editors, or the settings reference (default: json)",
    )


def run(args: argparse.Namespace) -> int:
    if args.format == "json":
        print(json.dumps(reference.json_schema(), indent=2))
    else:
        print(reference.markdown(), end="")
    return 0
