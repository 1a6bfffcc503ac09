"""Every tool the project installs. `ensure(TOOL)` gives the folder of its programs."""

from importlib.metadata import version

from .cache import Tool
from .sources import Conda, Go, Npm, PulumiRelease, Release, Replacing

PULUMI_VERSION = "3.277.0"
OLDEST_PULUMI_VERSION = "3.125.0"
# The engine asks for the provider of the same version as the Python SDK.
PROVIDER_VERSION = version("pulumi-kubernetes")

CONTROL_PLANE = Tool(
    "control-plane",
    (Conda(("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd>=3.4,<4")),),
)

_PULUMI_RELEASE = PulumiRelease(
    "pulumi", f"sdk/pulumi-v{PULUMI_VERSION}-{{system}}-{{machine}}.tar.gz", intel="x64"
)
_PULUMI_FROM_CONDA = Conda(
    (f"pulumi-core={OLDEST_PULUMI_VERSION}", f"pulumi-sdk-python={OLDEST_PULUMI_VERSION}")
)

# What a sandbox uses when there is no Pulumi on PATH. It is never built.
PULUMI = Tool("pulumi", (_PULUMI_RELEASE, _PULUMI_FROM_CONDA))

OLDEST_PULUMI = Tool("pulumi-oldest", (_PULUMI_FROM_CONDA,))

# What the tests use. No Go module offers the Python language host, so that is conda-forge's.
CURRENT_PULUMI = Tool(
    "pulumi-current",
    (
        _PULUMI_RELEASE,
        Replacing(
            _PULUMI_FROM_CONDA,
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

# The provider's own `main` embeds generated schemas that its module leaves out.
_PROVIDER_MAIN = """\
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() {
\tprovider.Serve("kubernetes", "4.24.0", []byte("{}"), []byte("{}"))
}
"""

KUBERNETES_PROVIDER = Tool(
    "pulumi-kubernetes",
    (
        PulumiRelease(
            "pulumi-resource-kubernetes",
            f"plugins/pulumi-resource-kubernetes-v{PROVIDER_VERSION}-{{system}}-{{machine}}.tar.gz",
        ),
        Go(
            "pulumi-resource-kubernetes",
            prepare=(
                "mod edit -require github.com/pulumi/pulumi-kubernetes/provider/v4"
                "@v4.0.0-20260115033456-f47bc2d6f199",
                "mod tidy",
            ),
            package=".",
            main=_PROVIDER_MAIN,
            takes="about 7 minutes on two cores",
        ),
    ),
)

POSTGRESQL = Tool("postgresql", (Conda(("postgresql>=17,<19",)),))

PAPERCLIP = Tool(
    "paperclip",
    (
        Npm(
            "paperclipai@2026.916.1", Conda(("nodejs>=24.11,<25",)), takes="about 2 minutes, 1.4 GB"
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

# restic's image has jq too.
RESTIC = Tool("restic", (Conda(("restic=0.18.1", "jq")),))

OPENSSH = Tool("openssh", (Conda(("openssh>=9.8,<11",)),))

TRAEFIK = Tool("traefik", (Conda(("traefik>=3,<4",)),))

# conda-forge's Prometheus comes without it.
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

# It checks a workflow's scripts only where it finds shellcheck.
ACTIONLINT = Tool("actionlint", (Conda(("actionlint>=1.7,<2", "shellcheck>=0.10,<1")),))
