"""Which stackctl runs. tests/test_packaging.py covers the install and the upgrade."""

import sys

import pytest

from stackctl.project.layout import INSTALLED, PIN_HEADER
from tests.support.sandbox import run


@pytest.fixture
def project(tmp_path):
    """A project whose Python is a script that prints its arguments."""
    python = tmp_path / ".venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "the project\'s: $*"\nexit 7\n')
    python.chmod(0o755)
    python.with_name("pip").touch()
    (tmp_path / "Pulumi.yaml").write_text("name: agent-stack\n")
    for name in ("requirements.txt", INSTALLED):
        (tmp_path / name).write_text("./vendor/agent_stack-0-py3-none-any.whl\n")
    return tmp_path


def stackctl(folder, *arguments):
    return run([sys.executable, "-m", "stackctl", *arguments], None, folder, check=False)


@pytest.mark.parametrize("line", ["up", "check --newer-flag", "newer-command", "--version"])
def test_the_projects_own_stackctl_takes_over_from_any_of_its_folders(project, line):
    done = stackctl(project / ".venv/bin", *line.split())
    assert (done.returncode, done.stdout) == (7, f"the project's: -P -m stackctl {line}\n")


@pytest.mark.parametrize("line", ["check a.yaml", "render a.yaml", "diff a.yaml a.yaml"])
def test_reading_manifests_runs_nothing_from_the_folder_around_them(project, line):
    (project / "a.yaml").write_text("{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
    assert stackctl(project, *line.split()).returncode == 0


def test_a_virtualenv_that_init_did_not_fill_is_left_alone(project):
    (project / INSTALLED).unlink()
    assert stackctl(project, "--version").stdout.startswith("stackctl ")


def test_a_failed_upgrade_says_why_and_is_tried_again_even_if_the_edit_is_undone(project):
    before = (project / "requirements.txt").read_text()
    for line in ("./vendor/gone.whl\n", before):
        (project / "requirements.txt").write_text(line)
        done = stackctl(project, "up")
        assert done.returncode == 1
        assert "could not be installed:\nthe project's: -m pip" in done.stderr


def test_a_new_wheel_is_installed_even_if_the_line_stays(project):
    (project / "vendor").mkdir()
    (project / "vendor/agent_stack-0-py3-none-any.whl").write_text("new")
    assert "Installing requirements.txt" in stackctl(project, "up").stderr


def test_a_clone_is_known_by_its_requirements_and_gets_pip_and_its_pin(project):
    (project / INSTALLED).unlink()
    (project / ".venv/bin/pip").unlink()
    (project / "requirements.txt").write_text(f"{PIN_HEADER}./vendor/new.whl\n")
    said = stackctl(project, "check").stderr
    assert "Installing requirements.txt" in said
    assert "the project's: -m ensurepip" in said
