"""The commands on the real control plane, with their Jobs run on real restic and PostgreSQL."""

import io
import json
import re
from types import SimpleNamespace

import pytest
from tests.support.jobs import running_jobs

from stackctl.backups.hold import OVERWRITING
from stackctl.backups.upgrades import save_before_upgrade
from stackctl.cli import main
from stackctl.live import LiveStack
from stackctl.program import render
from stackctl.stacks import find_stack
from tests.support.backups import Instance, backup_secret, backup_settings, new_bucket
from tests.support.s3 import moto_server
from tests.support.sandbox import POLICY_PACK, condition, wait_for

NAMESPACE = "backed-up"


@pytest.fixture(scope="module")
def stack(sandbox, tmp_path_factory):
    with moto_server() as store, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
        bucket, paperclip = new_bucket(store), {"namespace": NAMESPACE}
        program = sandbox.project("dev")
        backup = backup_settings(store, bucket)
        program.edit(
            lambda it: it.update({"agent-stack:paperclip": paperclip, "agent-stack:backup": backup})
        )
        program.up(*POLICY_PACK)
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "backup"}}
        sandbox.apply(secret | {"stringData": backup_secret(store)}, namespace=NAMESPACE)
        instance = Instance(tmp_path_factory.mktemp("node"), store, bucket, paperclip=paperclip)
        with (
            instance.database() as database,
            running_jobs(sandbox, NAMESPACE, instance.node) as jobs,
        ):
            database.sql("CREATE TABLE notes AS SELECT 'first' AS text")
            yield SimpleNamespace(program=program, instance=instance, database=database, jobs=jobs)


@pytest.fixture
def stackctl(stack, capsys):
    def run(*arguments, status=0):
        result = main([*arguments, "--config", str(stack.program.stack_file)])
        printed = capsys.readouterr()
        assert result == status, printed
        return printed

    return run


def application_pods(sandbox):
    pods = sandbox.list("pods", NAMESPACE)
    return [pod for pod in pods if "server" in pod["metadata"]["labels"].values()]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_restore_that_fails_halfway_is_finished_by_running_it_again(
    sandbox, stack, stackctl, monkeypatch
):
    file, notes = stack.instance.volume / "file", "SELECT text FROM notes"
    file.write_text("first")
    point = stackctl("backup", "now").out.split()[-1]
    file.write_text("second")
    stack.database.sql("UPDATE notes SET text = 'second'")

    running_beside = {}

    def lose_the_database_for_the_restore(pod):
        task = re.search(r"backup-(.+?)-\w+$", pod["metadata"]["labels"]["job-name"])[1]
        running_beside[task] = len(application_pods(sandbox))
        if task == "restore":
            stack.database.stop()
            load = pod["spec"]["initContainers"][-1]
            load["env"].append({"name": "CONNECT_SECONDS", "value": "0"})

    monkeypatch.setattr(stack.jobs, "before", lose_the_database_for_the_restore)
    monkeypatch.setattr("sys.stdin", Terminal("dev\n"))
    said = stackctl("restore", status=1).err
    assert "overwrites:\n  its database\n  the volume paperclip-data\n" in said
    assert "load-database failed: the database could not be emptied" in said
    assert "half restored, and stays stopped" in said
    assert running_beside == {"list": 1, "verify": 1, "before-restore": 0, "restore": 0}
    held = sandbox.get("deployment", "paperclip", NAMESPACE)
    assert (held["spec"]["replicas"], held["metadata"]["annotations"][OVERWRITING]) == (0, "true")

    monkeypatch.undo()
    stack.database.start()
    done = stackctl("restore", "--yes").out
    assert f"Restored paperclip from {point}" in done
    assert (file.read_text(), stack.database.sql(notes)) == ("first", ["first"])
    released = sandbox.get("deployment", "paperclip", NAMESPACE)
    assert released["status"]["readyReplicas"] == 1
    assert "restore" not in json.dumps(released["metadata"])
    assert (
        "stackctl"
        not in sandbox.kubectl(
            "get", "deployment", "-n", NAMESPACE, "--show-managed-fields", "-oyaml"
        ).stdout
    )

    stack.instance.succeed("restore", POINT=re.search(r"To undo: stackctl restore (\w+)", done)[1])
    assert (file.read_text(), stack.database.sql(notes)) == ("second", ["second"])


def test_a_new_image_is_preceded_by_a_backup_and_nothing_else_is(stack, stackctl):
    edited = stack.program.fork()

    def deploy_with(**settings):
        edited.edit(lambda config: config["agent-stack:paperclip"].update(settings))
        save_before_upgrade(LiveStack.of(render(find_stack(None, edited.stack_file))))

    deploy_with(graceSeconds=5)
    deploy_with(database={"image": "docker.io/library/postgres:17.7"})
    points = json.loads(stackctl("backup", "list", "--format=json").out)["points"]
    (point,) = [each for each in points if each["reason"] == "before-upgrade"]
    assert (point["app"], point["stack"]) == ("paperclip", "dev")
    assert "is whole" in stackctl("backup", "verify", point["id"][:6]).out


def test_backups_never_overlap_and_never_block_a_rollout(sandbox, stack, monkeypatch):
    monkeypatch.setattr(stack.jobs, "paused", True)

    def kubectl(*arguments):
        sandbox.kubectl("-n", NAMESPACE, *arguments)

    def node_of_the_running(pods):
        running = wait_for(lambda: [it for it in pods() if it["status"]["phase"] == "Running"])
        (pod,) = running
        return pod["spec"]["nodeName"]

    # With the application down, a backup takes any node. The application must then follow it.
    kubectl("scale", "deployment/paperclip", "--replicas=0")
    wait_for(lambda: not application_pods(sandbox))
    for name in ("first", "second"):
        kubectl("create", "job", name, "--from=cronjob/paperclip-backup")
    node = node_of_the_running(stack.jobs.pods)
    wait_for(
        lambda: any(
            "anti-affinity" in condition(pod, "PodScheduled").get("message", "")
            for pod in stack.jobs.pods()
        )
    )
    kubectl("scale", "deployment/paperclip", "--replicas=1")
    assert node_of_the_running(lambda: application_pods(sandbox)) == node
    kubectl("rollout", "restart", "deployment/paperclip")
    kubectl("rollout", "status", "deployment/paperclip", "--timeout=30s")
    assert node_of_the_running(stack.jobs.pods) == node
    kubectl("delete", "job", "first", "second")
