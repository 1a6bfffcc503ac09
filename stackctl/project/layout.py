"""Where a project that `stackctl init` made keeps its packages. Every command imports this."""

from pathlib import Path

REQUIREMENTS = "requirements.txt"
VENDOR = "vendor"
VIRTUALENV = ".venv"
SCHEMA = f"{VIRTUALENV}/stack.schema.json"
INSTALLED = f"{VIRTUALENV}/installed-by-stackctl.txt"
"""A copy of the requirements that were last installed. It is empty until the first install ends."""


def installed_project() -> Path | None:
    """Returns the project around the working folder, if stackctl installs its packages."""
    try:
        here = Path.cwd()
        project = next(it for it in (here, *here.parents) if (it / "Pulumi.yaml").is_file())
        return project if (project / INSTALLED).is_file() else None
    except (OSError, StopIteration):
        return None
