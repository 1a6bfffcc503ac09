import pytest

from stackctl.cli import main
from tests.support.sandbox import Result


@pytest.fixture
def dev(deployed, monkeypatch):
    """A fork of the program that the test's module has `deployed`, already entered."""
    program = deployed.fork()
    program.enter(monkeypatch)
    return program


@pytest.fixture
def stackctl(capfd):
    """Runs a command on the dev stack of the program that the test has entered."""

    def run(command, *arguments):
        capfd.readouterr()
        return Result(main([command, "--stack", "dev", *arguments]), *capfd.readouterr())

    return run
