"""Builds Ruflo's server from the source in its npm package, as its image's Dockerfile does."""

import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass

from stackctl.sandbox.runner.containers import LOOPBACK_ONLY
from stackctl.toolchain.cache import Tool
from stackctl.toolchain.sources import Conda, Unavailable
from tests.support.gateway import Gateway

_SOURCE = "package/src/ruvocal/"
_QUIET = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")


@dataclass(frozen=True)
class RufloSource:
    """Builds the image's `/app` in `app`, and installs node, tini and dotenv in `bin`."""

    package: str
    dotenv: str
    programs: Conda
    defaults: str
    """The package lacks upstream's `.env`. These are the lines of it that the tests depend on."""

    action = "building from its npm package (about 3 minutes on two cores)"

    def install(self, prefix):
        self.programs.install(prefix)
        app = prefix / "app"

        def run(*command, folder=app, **variables):
            path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
            env = os.environ | {"PATH": path} | variables
            result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            if result.returncode:
                raise Unavailable(f"`{' '.join(command[:3])}` failed:\n{result.stderr[-1500:]}")
            return result.stdout

        archive = prefix / run("npm", "pack", *_QUIET, self.package, folder=prefix).split()[-1]
        with tarfile.open(archive) as files:
            wanted = [each for each in files if each.name.startswith(_SOURCE)]
            files.extractall(prefix, wanted, filter="data")
        (prefix / _SOURCE).rename(app)
        shutil.rmtree(prefix / "package")
        archive.unlink()
        (app / ".env").write_text(self.defaults)
        (app / ".env.local").touch()
        (app / "entrypoint.sh").chmod(0o755)

        run("npm", "install", "--global", "--prefix", str(prefix), *_QUIET, self.dotenv)
        run("npm", "ci", *_QUIET)
        # The build loads the server's modules, and one of them fetches the model list.
        with Gateway() as gateway:
            run(
                *("npm", "run", "--no-update-notifier", "build", "--", "--minify=false"),
                OPENAI_BASE_URL=gateway.url,
                OPENAI_API_KEY=gateway.key,
                NODE_OPTIONS=f'--require "{LOOPBACK_ONLY}"',
            )


RUFLO = Tool(
    "ruflo",
    (
        RufloSource(
            "ruflo@3.42.5",
            dotenv="dotenv-cli@11.0.0",
            programs=Conda(("nodejs>=24.11,<25", "tini")),
            defaults="COOKIE_NAME=hf-chat\nADMIN_CLI_LOGIN=true\nPUBLIC_APP_ASSETS=chatui\n",
        ),
    ),
)
