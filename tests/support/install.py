"""Installs the tests' tools before the tests start, since a pytest worker shows no progress."""

import sys

from stackctl.toolchain import pulumi_programs, tools
from stackctl.toolchain.cache import ensure
from stackctl.toolchain.sources import Unavailable
from tests.support.crds import CRDS
from tests.support.external_secrets import EXTERNAL_SECRETS
from tests.support.ruflo_build import RUFLO
from tests.support.tools import (
    ACTIONLINT,
    CURRENT_PULUMI,
    OLDEST_PULUMI,
    OPENSSH,
    PROMTOOL,
    TRAEFIK,
)

SANDBOX = [
    *tools.POSTGRESQL_VERSIONS.values(),
    tools.PAPERCLIP,
    tools.RESTIC,
    tools.CONTROL_PLANE,
    CURRENT_PULUMI,
    CRDS,
]
DRILL = [*tools.PAPERCLIP_RELEASES.values()]
OTHERS = [
    tools.KUSTOMIZE,
    OLDEST_PULUMI,
    TRAEFIK,
    OPENSSH,
    ACTIONLINT,
    PROMTOOL,
    EXTERNAL_SECRETS,
    RUFLO,
]


def attempt(install, *arguments):
    try:
        install(*arguments)
    except Unavailable as reason:
        print(f"{reason}\nThe tests that need it will be skipped.", file=sys.stderr)


if __name__ == "__main__":
    # One at a time: nearly all of the work is compiling, and one build already uses every core.
    for tool in SANDBOX + (DRILL if sys.argv[1:] == ["drill"] else OTHERS):
        attempt(ensure, tool)
    attempt(pulumi_programs.find_provider)
