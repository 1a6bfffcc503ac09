"""Strict definitions of the custom kinds that the components emit.

Each project generates its CRDs from its Go API types with controller-gen. This does the same, from
pinned versions of those Go packages.
"""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from stackctl.toolchain.cache import Tool, ensure
from stackctl.toolchain.sources import GO_SETTINGS, Go, go, run_command


@dataclass(frozen=True)
class ApiTypes:
    """The Go packages that define one project's kinds, and the names of the CRDs to keep."""

    version: str
    packages: tuple[str, ...]
    crds: tuple[str, ...]

    def generate(self, generator):
        """Returns the CRDs without descriptions, so that an API server starts sooner with them."""
        # A module for each project, since two rarely agree on dependencies.
        with tempfile.TemporaryDirectory() as folder:
            module = Path(folder)
            go(["mod", "init", "crds"], module)
            go(["get", *(f"{package}@{self.version}" for package in self.packages)], module)
            paths = [f"paths={package}" for package in self.packages]
            command = [str(generator), "crd:maxDescLen=0", *paths, "output:crd:dir=out"]
            run_command(command, module, GO_SETTINGS)
            found = [yaml.load(it.read_bytes(), yaml.CSafeLoader) for it in module.glob("out/*")]
        by_name = {crd["metadata"]["name"]: crd for crd in found}
        return [by_name[name] for name in self.crds]


@dataclass(frozen=True)
class GeneratedCrds:
    """Builds controller-gen, and leaves the CRDs that it generates in `crds`."""

    generator: Go
    projects: tuple[ApiTypes, ...]

    @property
    def action(self):
        return f"generating them from Go packages ({self.generator.takes})"

    def install(self, prefix):
        self.generator.install(prefix)
        (prefix / "crds").mkdir()
        for project in self.projects:
            for crd in project.generate(prefix / "bin" / self.generator.program):
                # The API server requires this of every group under k8s.io.
                crd["metadata"]["annotations"]["api-approved.kubernetes.io"] = "unapproved, a test"
                (prefix / "crds" / f"{crd['metadata']['name']}.yaml").write_text(json.dumps(crd))


_CONTROLLER_GEN = "sigs.k8s.io/controller-tools/cmd/controller-gen"
_CILIUM = "github.com/cilium/cilium/pkg/k8s/apis/cilium.io"
_EXTERNAL_SECRETS = "github.com/external-secrets/external-secrets/apis"

PROJECTS = (
    # frank has Cilium 1.17. This is the first minor release that also serves the pool as v2.
    ApiTypes(
        "v1.18.17",
        (f"{_CILIUM}/v2", f"{_CILIUM}/v2alpha1"),
        ("ciliumloadbalancerippools.cilium.io", "ciliuml2announcementpolicies.cilium.io"),
    ),
    # The version of the real controller in the tests.
    ApiTypes(
        "v0.19.2",
        (f"{_EXTERNAL_SECRETS}/externalsecrets/v1", f"{_EXTERNAL_SECRETS}/generators/v1alpha1"),
        (
            "externalsecrets.external-secrets.io",
            "clustersecretstores.external-secrets.io",
            "passwords.generators.external-secrets.io",
        ),
    ),
    # The Go types hold the fields of both channels, so experimental fields are accepted too.
    ApiTypes(
        "v1.5.1", ("sigs.k8s.io/gateway-api/apis/v1",), ("httproutes.gateway.networking.k8s.io",)
    ),
    ApiTypes(
        "v0.93.0",
        ("github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1",),
        ("prometheusrules.monitoring.coreos.com", "servicemonitors.monitoring.coreos.com"),
    ),
    ApiTypes(
        "v3.6.12",
        ("github.com/traefik/traefik/v3/pkg/provider/kubernetes/crd/traefikio/v1alpha1",),
        ("ingressroutes.traefik.io", "middlewares.traefik.io"),
    ),
)

_GENERATOR = Go(
    "controller-gen",
    prepare=(f"get -tool {_CONTROLLER_GEN}@v0.20.1",),
    package=_CONTROLLER_GEN,
    takes="about 2 minutes on two cores",
)
CRDS = Tool("crds", (GeneratedCrds(_GENERATOR, PROJECTS),))


def strict_crds():
    """Returns the folder of the CRDs. Raises `Unavailable` if they cannot be generated."""
    return ensure(CRDS).parent / "crds"
