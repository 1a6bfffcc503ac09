"""Where a project that `stackctl init` made keeps its packages. Every command imports this."""

from pathlib import Path

REQUIREMENTS = "requirements.txt"
VENDOR = "vendor"
VIRTUALENV = ".venv"
SCHEMA = f"{VIRTUALENV}/stack.schema.json"
INSTALLED = f"{VIRTUALENV}/installed-by-stackctl.txt"
"""A copy of the requirements that were last installed. It is empty until the first install ends."""
PIN_HEADER = "# To upgrade, change this line. The next stackctl command installs it.\n"
"""The first line of the requirements. It is committed, so it marks a clone of the project too."""


def installed_project() -> Path | None:
    """Returns the project around the working folder, if stackctl installs its packages."""
    try:
        here = Path.cwd()
        project = next(it for it in (here, *here.parents) if (it / "Pulumi.yaml").is_file())
        if (project / INSTALLED).is_file():
            return project
        requirements = (project / REQUIREMENTS).read_text(errors="replace")
        return project if PIN_HEADER in requirements else None
    except (OSError, StopIteration):
        return None
