import gc
import os
from contextlib import contextmanager

import pytest
from hypothesis import settings

from stackctl.sandbox import kubeconfig, lifecycle, project_files
from stackctl.sandbox.folder import AMBIENT_PREFIXES, Sandbox, path_without_sandboxes
from stackctl.toolchain.cache import ensure
from stackctl.toolchain.sources import Unavailable
from tests.support.crds import strict_crds
from tests.support.sandbox import POLICY_PACK, PROJECT, SandboxCluster
from tests.support.tools import CURRENT_PULUMI

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


@pytest.hookimpl(tryfirst=True)  # The marks must be there before `-m` selects tests.
def pytest_collection_modifyitems(items):
    for item in items:
        if "start_sandbox" in item.fixturenames:
            item.add_marker(pytest.mark.engine)
    # Long files first, so that no worker is left alone with one at the end.
    long = {
        item.path for item in items if {"engine", "slow"} & {m.name for m in item.iter_markers()}
    }
    items.sort(key=lambda item: item.path not in long)


def pytest_configure():
    gc.set_threshold(100_000)  # Fewer collections, as in `stackctl`, make the tests faster.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """Skips a test whose tool cannot be installed. `--no-skips` makes that fail the run."""
    try:
        return (yield)
    except Unavailable as reason:
        pytest.skip(f"A TOOL IS MISSING: {reason}")


pytest_runtest_call = pytest.hookimpl(wrapper=True)(pytest_runtest_setup)


def skipped(config):
    return config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips") and skipped(session.config):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if count := len(skipped(config)):
        terminalreporter.section(f"{count} SKIPPED: this run does not prove everything", red=True)


@pytest.fixture(scope="session", autouse=True)
def no_ambient_access(tmp_path_factory):
    """No test, and no program that a test starts, finds a real cluster, backend or account."""
    nowhere = tmp_path_factory.mktemp("nowhere")
    empty = nowhere / "empty"
    empty.touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith((*AMBIENT_PREFIXES, "AWS_", "AGENT_STACK_SANDBOX")):
                patch.delenv(name)
        for name, value in {
            "PATH": path_without_sandboxes(os.environ["PATH"]),
            "KUBECONFIG": empty,
            "PULUMI_HOME": nowhere / "pulumi",
            "PULUMI_BACKEND_URL": nowhere.as_uri(),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "AWS_CONFIG_FILE": empty,
            "AWS_SHARED_CREDENTIALS_FILE": empty,
            "AWS_EC2_METADATA_DISABLED": "true",
            "DO_NOT_TRACK": "1",
            "GOGC": "400",  # The short-lived Go programs run faster, for more memory.
        }.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="session")
def start_sandbox(tmp_path_factory):
    """A context manager that starts a cluster. It validates the components' custom kinds."""
    current = ensure(CURRENT_PULUMI) / "pulumi"
    lifecycle.install_tools(current)
    crds = strict_crds()

    @contextmanager
    def started(pulumi=current, applications=False):
        sandbox = Sandbox(tmp_path_factory.mktemp("sandbox"))
        lifecycle.start(sandbox, crds, os.getpid(), pulumi=pulumi, applications=applications)
        try:
            kubeconfig.add_contexts(sandbox.kubeconfig, project_files.all_contexts(PROJECT))
            yield SandboxCluster(sandbox)
        finally:
            lifecycle.stop(sandbox)

    return started


@pytest.fixture(scope="session")
def sandbox(start_sandbox):
    """The cluster that tests share. Work in `sandbox.namespace()`."""
    with start_sandbox() as cluster:
        yield cluster


@pytest.fixture
def fresh_sandbox(start_sandbox):
    """A cluster for one test, which may then take frank's names and addresses for itself."""
    with start_sandbox() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def frank(sandbox):
    """The frank stack, deployed once to the shared cluster. To change it, edit a `fork()`."""
    program = sandbox.project("frank")
    program.up(*POLICY_PACK)
    return program
