"""`make up` as a newcomer runs it, and deploys onto the Paperclip and PostgreSQL that it starts."""

import os
import re
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest

from stackctl.sandbox import processes
from stackctl.sandbox.folder import Sandbox
from tests.support.browser import Browser
from tests.support.sandbox import PROJECT, SandboxCluster, run
from tests.support.stacks import settings_of, write_stack

pytestmark = pytest.mark.usefixtures("start_sandbox")
NAMESPACE = "paperclip-system"


@pytest.fixture
def make(tmp_path):
    def run_make(target):
        env = os.environ | {"AGENT_STACK_SANDBOX": str(tmp_path / "sandbox")}
        # `make drill` has done the set-up, and a second one would change the packages in use.
        return run(["make", "--old-file=setup", target], env, PROJECT, timeout=600).stdout

    yield run_make
    run_make("down")


def test_frank_serves_keeps_its_data_says_why_a_deploy_failed_and_leaves_nothing(make, tmp_path):
    stack_file = (PROJECT / "Pulumi.frank.yaml").read_bytes()
    said = make("up")
    assert (PROJECT / "Pulumi.frank.yaml").read_bytes() == stack_file
    assert "not its container image" in said
    url = re.search(r"Paperclip is at (http://127\.0\.0\.1:\d+)\n", said)[1]
    browser, cluster = (
        Browser(url, urlsplit(url).port),
        SandboxCluster(Sandbox(tmp_path / "sandbox")),
    )
    browser.become_admin()
    company = browser.post("companies", name="Kept")["id"]
    asset = browser.upload(company, b"kept on the claim")

    def stackctl(*arguments, **changes):
        edited = write_stack(tmp_path / "Pulumi.frank.yaml", settings_of("frank", **changes))
        command = [sys.executable, "-m", "stackctl", *arguments, "--config", edited]
        return run(command, cluster.env, PROJECT, check=False)

    def pods():
        return {pod["metadata"]["uid"] for pod in cluster.list("pods", NAMESPACE)}

    old_pods = pods()
    both_roll = {"env": {"EDITED": "yes"}, "database": {"resources": {"limits": {"memory": "1Gi"}}}}
    deployed = stackctl("up", "--yes", paperclip=both_roll)
    assert deployed.returncode == 0, deployed.output
    assert not old_pods & pods()
    # With no wait, since a green deploy means that it serves.
    assert [each["name"] for each in browser.send("GET", "companies").json] == ["Kept"]
    assert browser.send("GET", f"assets/{asset}/content").body == b"kept on the claim"

    def running():
        roots = [record.process() for record in processes.recorded(cluster.sandbox)]
        return [it for root in roots for it in [root, *root.children(recursive=True)]]

    serving = running()
    assert listening_addresses(serving) == {"127.0.0.1"}

    crashing = both_roll | {"env": {"NODE_OPTIONS": "--require=/no/such/module"}}
    short_wait = {"Deployment/paperclip": {"spec": {"progressDeadlineSeconds": 15}}}
    failed = stackctl("up", "--yes", paperclip=crashing, patches=short_wait)
    assert failed.returncode
    assert "crash-loop" in failed.stderr
    log = cluster.kubectl("-n", NAMESPACE, "logs", "deployment/paperclip", "--previous")
    assert "Cannot find module '/no/such/module'" in log.stdout

    everything = [*serving, *running()]
    make("down")
    assert not [it for it in everything if is_alive(it)]


def listening_addresses(among):
    pids = {process.pid for process in among}
    listening = [it for it in psutil.net_connections() if it.status == psutil.CONN_LISTEN]
    return {it.laddr.ip for it in listening if it.pid in pids}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
