"""The arguments that name a stack. Declaring them imports nothing that reads one."""

import argparse
from pathlib import Path


def add_stack_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--stack", "-s", metavar="NAME", help="the stack of Pulumi.NAME.yaml")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a stack file anywhere")
