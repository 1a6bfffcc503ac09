"""The three actions, on a stack that Pulumi has deployed to namespaces of its own."""

import base64
import json
import time
from contextlib import contextmanager

import pytest

from stackctl.actions.container import current_pods
from stackctl.cli import main
from stackctl.live import LiveStack
from stackctl.live.cluster import SECRET, condition
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.kubelet import serving_kubelet
from tests.support.sandbox import Result, wait_for, wait_until_seen
from tests.support.stacks import settings_of, write_stack

STORE = "ClusterSecretStore/actions"
KEYS = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "ssh-keys", "namespace": "actions-ruflo"},
}
SMALL = {"requests": {"cpu": "10m", "memory": "64Mi"}}
SETTINGS = {
    "cluster": {"context": "sandbox"},
    "litellmUrl": "http://litellm.example.test",
    "secretStore": settings_of("frank")["secretStore"] | {"name": "actions"},
    "paperclip": {
        "namespace": "actions-paperclip",
        "resources": SMALL,
        "authSecret": {"store": "AUTH"},
    },
    "ruflo": {
        "namespace": "actions-ruflo",
        "resources": SMALL,
        "llm": {"key": {"store": "LLM"}},
        "shell": {
            "resources": SMALL,
            "sshKeys": {"existing": "ssh-keys"},
            "inventory": {"mise": ["node@20"], "npmGlobal": ["claude-flow@alpha"]},
        },
    },
}


class Site:
    def __init__(self, program):
        self.program = program
        self.stack = LiveStack.of(render(find_stack(None, program.stack_file)))
        self.cluster = self.stack.cluster

    def live(self, target):
        kind, name = target.split("/")
        (obj,) = (it for it in self.stack.rendered(kind) if it["metadata"]["name"] == name)
        return self.cluster.live(obj)

    def pods(self):
        return {
            workload["metadata"]["name"]: [
                pod["metadata"]["uid"]
                for pod in current_pods(self.cluster, workload)
                if condition(pod).get("status") == "True"
            ]
            for workload in self.stack.rendered("Deployment") + self.stack.rendered("StatefulSet")
        }

    @contextmanager
    def restarting(self, *names):
        """Asserts that just these workloads get a new, ready pod within the block."""
        before = self.pods()
        yield
        assert [name for name, now in self.pods().items() if now and now != before[name]] == [
            *names
        ]

    def annotate(self, target, fault, value):
        annotations = {f"sandbox.agent-stack/{fault}": value}
        self.cluster.patch(self.live(target), {"metadata": {"annotations": annotations}})
        if target == STORE:
            wait_until_seen(self.cluster, self.live(STORE))

    def rotate(self):
        self.annotate(STORE, "revision", str(time.monotonic()))

    @contextmanager
    def fault(self, target, fault, value="true"):
        self.annotate(target, fault, value)
        try:
            yield
        finally:
            self.annotate(target, fault, None)

    @contextmanager
    def stopped(self, target):
        def scale(replicas):
            self.cluster.patch(self.live(target), {"spec": {"replicas": replicas}})
            wait_for(lambda: self.live(target)["status"].get("readyReplicas", 0) == replicas)

        scale(0)
        try:
            yield
        finally:
            scale(1)

    def secret_values(self):
        namespaces = (SETTINGS[name]["namespace"] for name in ("paperclip", "ruflo"))
        secrets = [each for name in namespaces for each in self.cluster.list(SECRET, name)]
        return [base64.b64decode(it).decode() for each in secrets for it in each["data"].values()]


@pytest.fixture(scope="module")
def site(sandbox):
    program = sandbox.project("dev")
    write_stack(program.stack_file, SETTINGS)
    program.up()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
        yield Site(program)


@pytest.fixture(scope="module")
def kubelet(sandbox):
    with serving_kubelet(sandbox) as kubelet:
        yield kubelet


@pytest.fixture
def stackctl(site, capsys):
    def run(*arguments, file=site.program.stack_file):
        result = Result(main([*arguments, "--config", str(file)]), *capsys.readouterr())
        assert not [value for value in site.secret_values() if value in result.output]
        return result

    return run


def next_second():
    """Waits for the next second, since Kubernetes timestamps are no finer."""
    time.sleep(1.05 - time.time() % 1)


def fails(result, words, status=1):
    assert (result.returncode, words in result.output) == (status, True), result.output


@pytest.mark.parametrize(
    ("name", "reader"), [("ruflo-llm", "ruflo"), ("paperclip-auth", "paperclip")]
)
def test_a_new_value_restarts_its_consumer_and_no_other(site, stackctl, name, reader):
    site.rotate()
    with site.restarting(reader):
        result = stackctl("resync", name)
    assert result.returncode == 0
    assert result.stdout == f"{name}: synced, with a new value\n{reader}: restarted\n"


def test_the_same_value_restarts_nothing_however_often_unless_forced(site, stackctl):
    stackctl("resync", "ruflo-llm")
    with site.restarting():
        for _ in range(2):
            next_second()
            assert "ruflo: has the present value" in stackctl("resync", "ruflo-llm").stdout
    with site.restarting("ruflo"):
        assert stackctl("resync", "ruflo-llm", "--force").returncode == 0


def test_a_value_that_synced_by_itself_still_reaches_the_pod(site, stackctl):
    next_second()
    old = site.secret_values()
    site.rotate()
    site.annotate("ExternalSecret/ruflo-llm", "timer", "1")
    wait_for(lambda: site.secret_values() != old)
    with site.restarting("ruflo"):
        assert "the same values" in stackctl("resync", "ruflo-llm").stdout


def test_hand_kept_ssh_keys_need_only_the_restart(site, stackctl):
    fails(stackctl("resync", "ssh-keys"), "does not exist")
    next_second()
    site.cluster.create(KEYS | {"stringData": {"authorized_keys": "ssh-ed25519 AAAA"}})
    with site.restarting("ruflo"):
        assert stackctl("resync", "ssh-keys").stdout == "ruflo: restarted\n"


def test_pulumi_then_has_nothing_to_do(site, stackctl):
    stackctl("resync", "ruflo-llm", "--force")
    with site.restarting():
        site.program.up("--refresh", "--expect-no-changes")


def test_an_old_ready_is_not_taken_for_the_sync(site, stackctl):
    with site.fault("ExternalSecret/ruflo-llm", "leave-alone"), site.restarting():
        assert condition(site.live("ExternalSecret/ruflo-llm"))["status"] == "True"
        fails(stackctl("resync", "ruflo-llm", "--force", "--timeout", "1"), "ruflo-llm to sync")


def test_a_failed_sync_restarts_nothing_and_an_old_failure_is_no_obstacle(site, stackctl):
    with site.fault(STORE, "missing-keys", "LLM"), site.restarting():
        fails(stackctl("resync", "ruflo-llm", "--force", "--timeout", "1"), "lacks a key")
    assert stackctl("resync", "ruflo-llm").returncode == 0


def test_a_write_once_secret_and_an_unknown_name_are_refused(site, stackctl):
    name = "paperclip-db-postgresql"
    fails(stackctl("resync", name, "--force"), "stored data depends on it")
    assert "force-sync" not in site.live(f"ExternalSecret/{name}")["metadata"]["annotations"]
    fails(stackctl("resync", "ruflo-lm"), "ruflo-llm, ssh-keys", status=2)


def test_a_stopped_application_is_left_alone_and_has_no_pod_to_exec_in(site, stackctl):
    with site.stopped("Deployment/paperclip"):
        spec = site.live("Deployment/paperclip")["spec"]
        result = stackctl("resync", "paperclip-auth", "--force")
        assert (result.returncode, "paperclip: suspended" in result.stdout) == (0, True)
        assert site.live("Deployment/paperclip")["spec"] == spec
        fails(stackctl("bootstrap-admin"), "no pod of paperclip is ready")


def test_bootstrap_admin_names_a_database_that_is_down(site, stackctl):
    with site.stopped("StatefulSet/paperclip-db-postgresql"):
        fails(stackctl("bootstrap-admin"), "the database, paperclip-db-postgresql, is down")


def test_bootstrap_admin_prints_the_invite_alone(stackctl, kubelet):
    said = "│  Invite URL: https://example.test/invite/pcp_1\n│\n│  Expires: 2026-01-04T00:00:00Z\n"
    kubelet.on_exec = lambda call: (0, said if call.container == "paperclip" else "", "")
    result = stackctl("bootstrap-admin")
    assert (result.returncode, result.stdout) == (0, "https://example.test/invite/pcp_1\n")
    assert "did not say whether sign-up is open" in result.stderr


def test_bootstrap_admin_lists_the_choices_for_a_wrong_app(stackctl):
    fails(stackctl("bootstrap-admin", "--app", "desk"), "choose one of paperclip", status=2)


def test_a_cli_that_crashes_is_quoted_without_secrets(site, stackctl, kubelet):
    kubelet.on_exec = lambda call: (1, "", f"cannot use {site.secret_values()[0]}")
    fails(stackctl("bootstrap-admin"), "cannot use [hidden]")


@pytest.fixture
def shell(site, kubelet):
    """Gives a function that sets the shell's output, and returns the list of programs run."""

    def answer(*lines, failed=0, stale_reads=0, active=None, ending=None):
        ran = []
        summary = f"=== summary: installed=1 already=1 removed=0 failed={failed} ==="
        inventory = site.live("ConfigMap/ruflo-shell-inventory")["data"]["inventory.yaml"]

        def execute(call):
            ran.append(call.command[0])
            outputs = {
                "cat /etc/ruflo-shell/inventory.yaml": inventory * (len(ran) > stale_reads),
                "ruflo-shell-reconcile": "\n".join([*lines, ending or summary]),
                "mise ls --global --json": json.dumps(active or {}),
            }
            return 0, outputs[" ".join(call.command)] * (call.container == "ruflo-shell"), ""

        kubelet.on_exec = execute
        return ran

    return answer


def test_reconcile_waits_for_the_kubelet_to_bring_the_inventory(stackctl, shell):
    ran = shell("= mise node@20", "✓ mise use -g node@20", "= npm claude-flow@alpha", stale_reads=2)
    result = stackctl("reconcile")
    assert (result.returncode, result.stdout) == (
        0,
        "ruflo: 1 installed, 1 already there, 0 removed\n",
    )
    assert ran == ["cat", "cat", "cat", "ruflo-shell-reconcile"]


@pytest.mark.parametrize(("requested", "has_gap"), [("18", True), ("20", False)])
def test_reconcile_names_a_failed_tool_and_the_activation_gap(stackctl, shell, requested, has_gap):
    active = {"node": [{"version": f"{requested}.1.0", "requested_version": requested}]}
    shell("= mise node@20", "✗ npm i -g claude-flow@alpha (rc=243)", failed=1, active=active)
    result = stackctl("reconcile")
    fails(result, "npm-global claude-flow@alpha: the install failed")
    assert ("-c ruflo-shell -- mise use --global node@20\n" in result.stdout) == has_gap


def test_reconcile_fails_on_output_that_it_cannot_read(site, stackctl, shell):
    shell("= mise node@20", ending=f"all done with {site.secret_values()[-1]}")
    fails(stackctl("reconcile"), "all done with [hidden]")


def test_reconcile_runs_nothing_for_an_inventory_that_is_not_deployed(stackctl, shell, tmp_path):
    ran = shell()
    ruflo = SETTINGS["ruflo"] | {"shell": {"inventory": {"pipx": ["ruff"]}}}
    edited = write_stack(tmp_path / "Pulumi.dev.yaml", SETTINGS | {"ruflo": ruflo})
    fails(stackctl("reconcile", file=edited), "run `pulumi up` first")
    fails(stackctl("reconcile", "--app", "paperclip"), "--app: ruflo", status=2)
    assert ran == []
