"""Works out the line of requirements.txt that pins this package, from how it was installed.

The package is on no index. A bare name would install whatever a stranger publishes under it.
"""

import json
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..errors import BadInput
from ..project.layout import PIN_HEADER, REQUIREMENTS, VENDOR
from ..project.virtualenv import build_wheel, pinned_line
from ..terminal import progress

PACKAGE = "agent-stack"


class Pin(NamedTuple):
    """A requirement for this package."""

    line: str
    vendored: dict[str, bytes]
    """The package's archive by its path in the project, if the line refers to one there."""

    @property
    def files(self) -> dict[str, bytes]:
        """The files to write, in an order in which none refers to one that is missing."""
        return self.vendored | {REQUIREMENTS: f"{PIN_HEADER}{self.line}\n".encode()}


def is_pinned(folder: Path) -> bool:
    """Whether the project has its requirement. Raises if its requirements lack this package."""
    if not (file := folder / REQUIREMENTS).is_file():
        return False
    if not pinned_line(folder):
        raise BadInput(f"{file} exists, and does not name {PACKAGE}. {_by_hand(folder)}")
    return True


def own_pin(folder: Path) -> Pin:
    """Returns a requirement that installs the very code that is running."""
    origin = json.loads(distribution(PACKAGE).read_text("direct_url.json") or "{}")
    if not (pin := pin_of(origin)):
        cause = "the file or folder that this stackctl was installed from is unknown or gone"
        raise BadInput(f"{cause}. {_by_hand(folder)}")
    return pin


def pin_of(origin: dict[str, Any]) -> Pin | None:
    """Returns the requirement for an installer's `direct_url.json`, if its source still exists."""
    if not (url := origin.get("url")):
        return None
    fragments = [f"subdirectory={origin['subdirectory']}"] if "subdirectory" in origin else []
    if vcs := origin.get("vcs_info"):
        return _remote(f"{vcs['vcs']}+{_without_credentials(url)}@{vcs['commit_id']}", fragments)
    if urlsplit(url).scheme != "file":
        digest = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
        return _remote(_without_credentials(url), [f"sha256={digest}"] * bool(digest) + fragments)
    # A path on this machine means nothing to a colleague or to CI, so the project gets a copy.
    source = Path(url2pathname(urlsplit(url).path), origin.get("subdirectory", ""))
    if source.is_dir():
        progress(f"Building a wheel of {source}")
        with tempfile.TemporaryDirectory(prefix="stackctl-") as built:
            return _vendored(build_wheel(source, Path(built)))
    return _vendored(source) if source.is_file() else None


def _remote(url: str, fragments: list[str]) -> Pin:
    if "+file://" in url:  # Older pip refuses `name @ URL` for a URL with no host.
        return Pin(f"{url}#{'&'.join([f'egg={PACKAGE}', *fragments])}", {})
    return Pin(f"{PACKAGE} @ {url}#{'&'.join(fragments)}".removesuffix("#"), {})


def _vendored(archive: Path) -> Pin:
    path = f"{VENDOR}/{archive.name}"
    return Pin(f"./{path}", {path: archive.read_bytes()})


def _without_credentials(url: str) -> str:
    """Drops a password, a token and a query. SSH's user name, which is usually `git`, stays."""
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}{parts.path}"


def _by_hand(folder: Path) -> str:
    return (
        f"Put a line such as `{PACKAGE} @ git+URL@COMMIT`, or the path of a wheel,"
        f" in {folder / REQUIREMENTS}, and run this again"
    )
