"""The tools that stackctl installs. `ensure(TOOL)` returns the folder of a tool's programs."""

from importlib.metadata import version

from .cache import Tool
from .sources import Conda, Go, Npm, PulumiRelease

PULUMI_VERSION = "3.277.0"
OLDEST_PULUMI_VERSION = "3.125.0"
# The engine asks for the provider of the same version as the Python SDK.
PROVIDER_VERSION = version("pulumi-kubernetes")

CONTROL_PLANE = Tool(
    "control-plane", (Conda(("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd>=3.4,<4")),)
)

PULUMI_RELEASE = PulumiRelease(
    "pulumi", f"sdk/pulumi-v{PULUMI_VERSION}-{{system}}-{{machine}}.tar.gz", intel="x64"
)
PULUMI_FROM_CONDA = Conda(
    (f"pulumi-core={OLDEST_PULUMI_VERSION}", f"pulumi-sdk-python={OLDEST_PULUMI_VERSION}")
)

# A sandbox uses this when there is no Pulumi on PATH. It is never built from source.
PULUMI = Tool("pulumi", (PULUMI_RELEASE, PULUMI_FROM_CONDA))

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

POSTGRESQL_VERSIONS = {
    major: Tool(f"postgresql-{major}", (Conda((f"postgresql={major}",)),)) for major in (16, 17, 18)
}
POSTGRESQL = POSTGRESQL_VERSIONS[17]
"""The major version of the default image."""

_NODE = Conda(("nodejs>=24.11,<25",))
PAPERCLIP_RELEASES = {
    release: Tool(
        "paperclip", (Npm(f"paperclipai@{release}", _NODE, takes="about 2 minutes, 1.4 GB"),)
    )
    for release in ("2026.824.1", "2026.916.1")
}
PAPERCLIP = PAPERCLIP_RELEASES["2026.916.1"]
"""The release of the default image."""

# The backup scripts also use jq, which restic's image has.
RESTIC = Tool("restic", (Conda(("restic=0.18.1", "jq")),))

KUSTOMIZE = Tool("kustomize", (Conda(("kustomize=5.8.1",)),))
