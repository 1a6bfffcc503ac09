"""Makes the project a git repository, which `diff --base` and the pull-request review need."""

import shutil
import subprocess
from pathlib import Path


def start_repository(folder: Path) -> str | None:
    """Runs `git init` unless the folder is in a repository. Returns a warning, if there is one."""
    if not shutil.which("git"):
        return "git is not installed. `stackctl diff --base` and the pull-request review need it."
    if (top := _git(folder, "rev-parse", "--show-toplevel")).returncode:
        done = _git(folder, "init", "--initial-branch=main")
        return f"`git init` failed: {done.stderr.strip()}" if done.returncode else None
    if (root := Path(top.stdout.removesuffix("\n"))).resolve() != folder.resolve():
        return (
            f"The project is inside the repository {root}, but GitHub's workflows and"
            " renovate.json are read only at a repository's top. Run `git init` in the project, or"
            " see docs/ci.md and docs/image-updates.md."
        )
    return None


def has_commit(folder: Path) -> bool:
    """Whether the project's Pulumi.yaml has been committed."""
    has_git = bool(shutil.which("git"))
    return has_git and not _git(folder, "cat-file", "-e", "HEAD:./Pulumi.yaml").returncode


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
