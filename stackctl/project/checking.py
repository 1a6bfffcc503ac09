"""What the commands that run the policies have in common."""

import argparse
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent_stack.policies import UNKNOWN
from agent_stack.policies.config import CONFIG_NAME, Config, ConfigError, load_config

from ..errors import BadInput

_UNKNOWN_TO_PULUMI = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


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


def mark_unknowns(container: list[Any] | dict[str, Any]) -> None:
    """Turns a program's values that only a deploy can give into what the rules know them as."""
    entries: Any = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in entries:
        if value == _UNKNOWN_TO_PULUMI:
            container[key] = UNKNOWN
        elif isinstance(value, list | dict):
            mark_unknowns(value)


@contextmanager
def uncollected() -> Iterator[None]:
    """Manifests are many small containers with no cycles, which the collector rescans in vain."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Or it would catch up on them at once, and again at exit.
        gc.enable()
