"""The arguments that name a stack. Declaring them imports nothing that reads one."""

import argparse
from pathlib import Path

STACK_HELP = "the stack of Pulumi.NAME.yaml (default: the selected stack, or the only one)"


def add_stack_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--stack", "-s", metavar="NAME", help=STACK_HELP)
    parser.add_argument("--config", type=Path, metavar="FILE", help="a stack file anywhere")
