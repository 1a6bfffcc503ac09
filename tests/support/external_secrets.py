"""The real External Secrets controller, built from its source and run against a sandbox."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from stackctl.toolchain.cache import Tool, ensure
from stackctl.toolchain.sources import Go, go


@dataclass(frozen=True)
class GoModuleWithCrds(Go):
    """A Go program with its CRDs. It is built in its own module, whose go.mod has a `replace`."""

    def install(self, prefix):
        (download,) = self.prepare
        folder = Path(json.loads(go(download.split(), prefix))["Dir"])
        self.build(folder, prefix)
        (prefix / "crds").mkdir()
        for crd in folder.glob("config/crds/bases/*.io_*.yaml"):
            shutil.copyfile(crd, prefix / "crds" / crd.name)


EXTERNAL_SECRETS = Tool(
    "external-secrets",
    (
        GoModuleWithCrds(
            "external-secrets",
            prepare=("mod download -json github.com/external-secrets/external-secrets@v0.19.2",),
            package=".",
            takes="about 4 minutes on two cores",
        ),
    ),
)

_CRDS = ("externalsecrets", "secretstores", "clustersecretstores", "passwords", "generatorstates")


@contextmanager
def real_controller(cluster, namespace):
    """Runs the controller for one namespace's ExternalSecrets.

    It contacts every ClusterSecretStore, so the sandbox must be one that no stack is deployed to.
    """
    programs = ensure(EXTERNAL_SECRETS)
    assert not cluster.list("clustersecretstores")
    files = [f"-f={file}" for name in _CRDS for file in programs.parent.glob(f"crds/*_{name}.yaml")]
    cluster.kubectl("apply", "--server-side", "--force-conflicts", *files)
    cluster.kubectl("wait", "--for=condition=Established", *files)
    command = [
        programs / "external-secrets",
        f"--namespace={namespace}",
        # This turns off its only listener, which by default is open on every interface.
        "--metrics-addr=0",
        "--enable-cluster-external-secret-reconciler=false",
        "--enable-cluster-push-secret-reconciler=false",
        "--enable-push-secret-reconciler=false",
    ]
    env = {"KUBECONFIG": str(cluster.sandbox.kubeconfig), "AWS_EC2_METADATA_DISABLED": "true"}
    with (
        (cluster.sandbox.logs / "external-secrets.log").open("w") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
