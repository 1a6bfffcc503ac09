"""`backup` and `restore` on the real control plane, with their Jobs on restic and PostgreSQL."""

import io
import json
import re
from types import SimpleNamespace

import pytest

from stackctl.backups.jobs import Task
from stackctl.backups.upgrades import save_before_upgrade
from stackctl.cli import main
from stackctl.live import LiveStack
from stackctl.live.hold import OVERWRITING
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.applications import DATABASE
from tests.support.sandbox import DISTANT_SCHEDULE, POLICY_PACK, condition, wait_for
from tests.support.workloads import secret

NAMESPACE = "backed-up"
# The sandbox has no program for this image, which spares each restart a real server's boot.
PAPERCLIP = {"namespace": NAMESPACE, "image": "example.test/stood-in:1"}
BACKUP = {
    "endpoint": "https://s3.example.test",
    "bucket": "backups",
    "schedule": DISTANT_SCHEDULE,
    **{key: {"existing": "backup"} for key in ("password", "accessKeyId", "secretAccessKey")},
}


def deploy(cluster):
    program = cluster.project("dev")
    program.edit(
        lambda it: it.update({"agent-stack:paperclip": PAPERCLIP, "agent-stack:backup": BACKUP})
    )
    program.up(*POLICY_PACK)
    keys = dict.fromkeys(["RESTIC_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "any")
    cluster.apply(secret("backup", **keys), namespace=NAMESPACE)
    return program


@pytest.fixture(scope="module")
def stack(start_sandbox):
    with start_sandbox(applications=True) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(cluster.sandbox.kubeconfig))
        program = deploy(cluster)

        def sql(text):
            psql = (
                "PGPASSWORD=$APP_PASSWORD psql -XAtq -h127.0.0.1 -Upaperclip -f- -vON_ERROR_STOP=1"
            )
            place = ["-n", NAMESPACE, f"{DATABASE}-0"]
            return cluster.kubectl("exec", "-i", *place, "--", "sh", "-c", psql, input=text).stdout

        sql("CREATE TABLE notes AS SELECT 'first' AS text")
        claim = cluster.get("pvc", "paperclip-data", NAMESPACE)
        volume = cluster.sandbox.volumes / claim["spec"]["volumeName"]
        volume.mkdir(exist_ok=True)
        yield SimpleNamespace(cluster=cluster, program=program, sql=sql, volume=volume)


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


def test_a_restore_that_fails_halfway_is_finished_by_running_it_again(stack, stackctl, monkeypatch):
    sandbox, file, notes = stack.cluster, stack.volume / "file", "SELECT text FROM notes"
    file.write_text("first")
    point = stackctl("backup", "now").out.split()[-1]
    file.write_text("second")
    stack.sql("UPDATE notes SET text = 'second'")
    # It can then be dumped, but not emptied.
    stack.sql("ALTER DATABASE paperclip SET default_transaction_read_only = on")

    running_beside, run_task = {}, Task.run

    def counting_pods(task, *arguments, **options):
        running_beside[task.name.partition("backup-")[2]] = len(application_pods(sandbox))
        return run_task(task, *arguments, **options)

    monkeypatch.setattr(Task, "run", counting_pods)
    monkeypatch.setattr("sys.stdin", Terminal("dev\n"))
    said = stackctl("restore", status=1).err
    assert "overwrites:\n  its database\n  the volume paperclip-data\n" in said
    assert "load-database failed: the database could not be emptied" in said
    assert "half restored, and stays stopped" in said
    assert running_beside == {"list": 1, "verify": 1, "before-restore": 0, "restore": 0}
    held = sandbox.get("deployment", "paperclip", NAMESPACE)
    assert (held["spec"]["replicas"], held["metadata"]["annotations"][OVERWRITING]) == (0, "true")

    monkeypatch.undo()
    stack.sql("SET default_transaction_read_only = off;\nALTER DATABASE paperclip RESET ALL")
    done = stackctl("restore", "--yes").out
    assert f"Restored paperclip from {point}" in done
    assert (file.read_text(), stack.sql(notes)) == ("first", "first\n")
    released = sandbox.get("deployment", "paperclip", NAMESPACE)
    assert released["status"]["readyReplicas"] == 1
    assert "restore" not in json.dumps(released["metadata"])
    assert (
        "stackctl"
        not in sandbox.kubectl(
            "get", "deployment", "-n", NAMESPACE, "--show-managed-fields", "-oyaml"
        ).stdout
    )

    undo = re.search(r"To undo: stackctl restore (\w+)", done)[1]
    stackctl("restore", undo, "--yes", "--no-save")
    assert (file.read_text(), stack.sql(notes)) == ("second", "second\n")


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


def test_backups_never_overlap_and_never_block_a_rollout(sandbox):
    """On the fast kubelet, where a Job never finishes."""
    deploy(sandbox)

    def jobs():
        return [
            it for it in sandbox.list("pods", NAMESPACE) if "job-name" in it["metadata"]["labels"]
        ]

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
    node = node_of_the_running(jobs)
    wait_for(
        lambda: any(
            "anti-affinity" in condition(pod, "PodScheduled").get("message", "") for pod in jobs()
        )
    )
    kubectl("scale", "deployment/paperclip", "--replicas=1")
    assert node_of_the_running(lambda: application_pods(sandbox)) == node
    kubectl("rollout", "restart", "deployment/paperclip")
    kubectl("rollout", "status", "deployment/paperclip", "--timeout=30s")
    assert node_of_the_running(jobs) == node
    kubectl("delete", "job", "first", "second")
