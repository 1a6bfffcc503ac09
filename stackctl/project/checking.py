"""What the commands that run the policies have in common."""

import argparse
import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_stack.policies import Report
from agent_stack.policies.checker import Checker, as_report
from agent_stack.policies.config import CONFIG_NAME, Config, ConfigError, load_config

from ..errors import BadInput
from ..manifests import Manifests
from ..manifests.parallel import parallel_map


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


def check_manifests(manifests: Manifests, config: Config) -> Report:
    """Runs the rules on each cluster's objects apart. A large input gets a second core."""
    by_cluster: dict[str, Checker] = defaultdict(lambda: Checker(config))
    added = []
    for obj in manifests.objects:
        checker = by_cluster[manifests.origin_of(obj).cluster]
        added.append((checker, checker.index.add(obj)))
    found = parallel_map(lambda pair: Checker.findings_on(*pair), added)
    # The other process sends copies, and a finding is located by the identity of its object.
    pairs = zip(manifests.objects, found, strict=True)
    return as_report([it._replace(object=obj) for obj, findings in pairs for it in findings])


@contextmanager
def uncollected() -> Iterator[None]:
    """Pauses the garbage collector, which would keep rescanning the manifests and free nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # Otherwise it would scan them all now, and again at exit.
        gc.enable()
