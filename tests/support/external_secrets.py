"""The real External Secrets controller."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from stackctl.toolchain.cache import Tool
from stackctl.toolchain.sources import Go, go


@dataclass(frozen=True)
class GoModuleWithCrds(Go):
    """A program built in its own module's folder, because its go.mod replaces a dependency."""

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
