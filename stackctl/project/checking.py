"""What the commands that run the policies have in common."""

import argparse
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_stack.policies.config import CONFIG_NAME, Config, ConfigError, load_config

from ..errors import BadInput


def add_policy_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy-config",
        type=Path,
        metavar="FILE",
        help="rule levels, image facts and objects that exist elsewhere"
        f" (default: the nearest {CONFIG_NAME})",
    )


def load_policy(args: argparse.Namespace) -> Config:
    try:
        return load_config(args.policy_config)
    except ConfigError as error:
        raise BadInput(str(error)) from None


@contextmanager
def uncollected() -> Iterator[None]:
    """Manifests are many small containers with no cycles, which the collector rescans in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or it would catch up on them at once, and again at exit.
        gc.enable()
