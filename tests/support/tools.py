"""The tools that only tests and benchmarks use. `ensure(TOOL)` returns the folder of its programs.

A tool's folder in the cache is named after the `repr` of its sources. So renaming one of these
classes, or a field, makes every machine install that tool again.
"""

from dataclasses import dataclass

from stackctl.toolchain.cache import Tool
from stackctl.toolchain.sources import Conda, Go, download, for_this_machine
from stackctl.toolchain.tools import PULUMI_FROM_CONDA, PULUMI_RELEASE, PULUMI_VERSION


@dataclass(frozen=True)
class Replacing:
    """A conda environment in which one program is replaced by a newer build."""

    environment: Conda
    newer: Go

    @property
    def action(self):
        return self.newer.action

    def install(self, prefix):
        self.environment.install(prefix)
        # The file is a hard link into conda's package cache, so it must not be written to.
        (prefix / "bin" / self.newer.program).unlink()
        self.newer.install(prefix)


@dataclass(frozen=True)
class Release:
    """An archive of programs, downloaded from their makers."""

    program: str
    url: str
    """The archive's address, with `{system}` and `{machine}` to be filled in."""

    action = "downloading its release (under a minute)"

    def install(self, prefix):
        download(for_this_machine(self.url), self.program, prefix)


OLDEST_PULUMI = Tool("pulumi-oldest", (PULUMI_FROM_CONDA,))

# The engine that the tests use. No Go module offers the Python language host, so that comes
# from conda-forge.
CURRENT_PULUMI = Tool(
    "pulumi-current",
    (
        PULUMI_RELEASE,
        Replacing(
            PULUMI_FROM_CONDA,
            Go(
                "pulumi",
                prepare=(
                    f"get -tool github.com/pulumi/pulumi/pkg/v3/cmd/pulumi@v{PULUMI_VERSION}",
                ),
                package="github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
                ldflags="-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version="
                + PULUMI_VERSION,
                takes="about 5 minutes on two cores",
                optimised=True,
            ),
        ),
    ),
)

KUBE_LINTER = Tool(
    "kube-linter",
    (
        Go(
            "kube-linter",
            prepare=(
                "get golang.stackrox.io/kube-linter@v0.6.4",
                "mod edit -tool golang.stackrox.io/kube-linter/cmd/kube-linter",
                "mod tidy",
            ),
            package="golang.stackrox.io/kube-linter/cmd/kube-linter",
            takes="about 2 minutes on two cores",
            optimised=True,
        ),
    ),
)

OPENSSH = Tool("openssh", (Conda(("openssh>=9.8,<11",)),))

TRAEFIK = Tool("traefik", (Conda(("traefik>=3,<4",)),))

# conda-forge's Prometheus comes without promtool.
PROMTOOL = Tool(
    "promtool",
    (
        Release(
            "promtool",
            "https://github.com/prometheus/prometheus/releases/download/v3.5.1"
            "/prometheus-3.5.1.{system}-{machine}.tar.gz",
        ),
        Go(
            "promtool",
            prepare=("get -tool github.com/prometheus/prometheus/cmd/promtool@v0.305.1",),
            package="github.com/prometheus/prometheus/cmd/promtool",
            takes="about 3 minutes on two cores",
        ),
    ),
)

# actionlint checks a workflow's scripts only where it finds shellcheck.
ACTIONLINT = Tool("actionlint", (Conda(("actionlint>=1.7,<2", "shellcheck>=0.10,<1")),))
