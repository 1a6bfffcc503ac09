"""The ways to obtain a tool. Each installs into a folder, and puts the programs in its `bin`."""

import asyncio
import http.client
import io
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
import threading
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Protocol

from ..errors import Failure

PULUMI_MIRROR = "AGENT_STACK_PULUMI_MIRROR"
PULUMI_DOWNLOADS = "https://get.pulumi.com/releases"
SILENCE_SECONDS = 5
GO_SETTINGS = {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOGC": "400"}
INTERRUPTED = threading.Event()
"""Set after Ctrl-C, which only the main thread sees, so that other threads start nothing more."""


class Unavailable(Failure):
    """A tool cannot be installed on this machine. The message says what to install or repair."""


class ToolSource(Protocol):
    """One way to install a tool. Its `repr` is hashed to name the tool's folder in the cache."""

    @property
    def action(self) -> str:
        """The progress message for the install, with the time that it takes."""

    def install(self, prefix: Path) -> None: ...


@dataclass(frozen=True)
class Conda:
    """An environment of conda-forge packages."""

    specs: tuple[str, ...]
    takes: str = "about 15 s"

    @property
    def action(self) -> str:
        return f"installing from conda-forge ({self.takes})"

    def install(self, prefix: Path) -> None:
        import rattler  # Slow to import, and needed once.

        downloads = prefix.parent / "conda"

        async def solve_and_link() -> None:
            records = await rattler.solve(
                ["conda-forge"],
                self.specs,
                gateway=rattler.Gateway(cache_dir=downloads / "index"),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            await rattler.install(records, prefix, downloads / "packages", show_progress=False)

        try:
            asyncio.run(solve_and_link())
        except Exception as error:  # rattler's errors share no narrower base.
            raise Unavailable(f"conda-forge: {error}") from error


@dataclass(frozen=True)
class Npm:
    """An npm package, installed in `node_modules` beside the Node.js that runs it."""

    package: str
    node: Conda
    takes: str

    @property
    def action(self) -> str:
        return f"installing from npm ({self.takes})"

    def install(self, prefix: Path) -> None:
        self.node.install(prefix)
        quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
        run_command(
            ["npm", "install", "--prefix", str(prefix), *quiet, self.package],
            prefix,
            {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"},
        )


@dataclass(frozen=True)
class Go:
    """A Go program, built in a module of its own, since two rarely agree on dependencies."""

    program: str
    prepare: tuple[str, ...]
    """The `go` commands that fill in the empty module."""
    package: str
    takes: str
    ldflags: str = "-s -w"
    main: str | None = None
    """The text of a `main.go` to build, for which `package` must be `.`."""
    optimised: bool = False
    """True for a program whose speed is measured, or that the tests run hundreds of times."""

    @property
    def action(self) -> str:
        return f"building from its Go modules ({self.takes}; resumes if interrupted)"

    def install(self, prefix: Path) -> None:
        with tempfile.TemporaryDirectory() as module:
            if self.main:
                Path(module, "main.go").write_text(self.main)
            for command in ("mod init build", *self.prepare):
                go(command.split(), Path(module))
            self.build(Path(module), prefix)

    def build(self, module: Path, prefix: Path) -> None:
        # Optimising only the standard library keeps the build short, and gives most of the speed.
        compiler = "-dwarf=false" if self.optimised else "-N -l -dwarf=false"
        gcflags = [f"-gcflags=all={compiler}", "-gcflags=std=-dwarf=false"]
        flags = ["-trimpath", *gcflags, "-ldflags", self.ldflags]
        go(["build", *flags, "-o", str(prefix / "bin" / self.program), self.package], module)


def go(arguments: Sequence[str], module: Path) -> str:
    """Runs a `go` command in the module's folder, and returns its output."""
    if not shutil.which("go"):
        raise Unavailable("Go is not on PATH: install it, and this can be built from source")
    return run_command(["go", *arguments], module, GO_SETTINGS)


def run_command(command: Sequence[str], folder: Path, env: dict[str, str]) -> str:
    """Runs one step of an install, and returns its output. Raises `Unavailable` if it fails."""
    if INTERRUPTED.is_set():
        raise KeyboardInterrupt
    result = subprocess.run(
        command, cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    if result.returncode:
        last_lines = "\n    ".join(result.stderr.splitlines()[-8:])
        raise Unavailable(f"`{' '.join(command[:2])}` failed:\n    {last_lines}")
    return result.stdout


@dataclass(frozen=True)
class PulumiRelease:
    """An archive of programs from Pulumi's own download site, or from a mirror of it."""

    program: str
    path: str
    """The archive's path below the site's root, with `{system}` and `{machine}` to be filled in."""
    intel: str = "amd64"
    """What this archive's name calls x86-64."""

    action = "downloading Pulumi's release (under a minute)"

    def install(self, prefix: Path) -> None:
        site = os.environ.get(PULUMI_MIRROR, PULUMI_DOWNLOADS)
        if site == "off":
            raise Unavailable(f"{PULUMI_MIRROR} is off")
        download(
            f"{site.rstrip('/')}/{for_this_machine(self.path, self.intel)}", self.program, prefix
        )


def for_this_machine(pattern: str, intel: str = "amd64") -> str:
    """Fills in `{system}` and `{machine}`. `intel` is what the archive's name calls x86-64."""
    machine = "arm64" if platform.machine() in ("arm64", "aarch64") else intel
    return pattern.format(system=platform.system().lower(), machine=machine)


def download(url: str, program: str, prefix: Path) -> None:
    """Unpacks a .tar.gz into the prefix's `bin`, and checks that it holds the program."""
    (folder := prefix / "bin").mkdir()
    try:
        with urllib.request.urlopen(url, timeout=SILENCE_SECONDS) as response:
            downloaded = io.BytesIO(response.read())
        with tarfile.open(fileobj=downloaded, mode="r:gz") as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    target = folder / PurePosixPath(member.name).name
                    target.write_bytes(content.read())
                    target.chmod(member.mode & 0o755)
    except (OSError, EOFError, ValueError, http.client.HTTPException, tarfile.TarError) as error:
        raise Unavailable(f"{url}: {error}") from error
    if not (folder / program).exists():
        raise Unavailable(f"{url} does not hold {program}")
