import subprocess
import sys
from signal import SIGHUP

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stackctl.sandbox.runner.node import CannotStart
from stackctl.sandbox.runner.variables import expand
from tests.support.sandbox import wait_for
from tests.support.workloads import mounting

# As Paperclip starts an agent: in a session of its own, and here orphaned too.
DETACHED = "(setsid sleep 600 >/dev/null 2>&1 & echo $!)"


def has_ended(pid):
    return not psutil.pid_exists(int(pid))


def test_variables_come_from_every_source_in_the_kubelets_order(new_pod):
    env = [
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}},
        {"name": "COLOUR", "value": "dark $(COLOUR), $(TOKEN), $$(TOKEN), $(LATER)"},
        {"name": "LATER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "NO", "valueFrom": {"secretKeyRef": {"name": "x", "key": "y", "optional": True}}},
        {"name": "BYTES", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}}},
    ]
    sources = [
        {"configMapRef": {"name": "settings"}},
        {"prefix": "K_", "secretRef": {"name": "keys"}},
    ]
    pod = new_pod(env=env, envFrom=sources, resources={"limits": {"memory": "1Ki"}})
    assert pod.container("app").variables == {
        "COLOUR": "dark red, t0ken, $(TOKEN), $(LATER)",
        "file": "text",
        "K_token": "t0ken",
        "TOKEN": "t0ken",
        "LATER": "app",
        "BYTES": "1024",
    }


@given(st.text("$()A "))
def test_text_with_its_dollars_doubled_is_left_as_it_was(text):
    assert expand(text.replace("$", "$$"), {"A": "value"}) == text


def test_a_missing_secret_stops_the_start(new_pod):
    with pytest.raises(CannotStart, match='secret "absent" not found'):
        new_pod(envFrom=[{"secretRef": {"name": "absent"}}]).container("app").start()


def test_only_the_pods_own_ports_are_made_local(new_pod):
    values = {
        "PORT": "80",
        "SECONDS": "80",
        "SELF": "http://localhost:80/",
        "OTHER": "localhost:81",
    }
    env = [{"name": name, "value": value} for name, value in values.items()]
    pod = new_pod(env=env, ports=[{"name": "http", "containerPort": 80}])
    local = {"PORT": str(pod.port("http")), "SELF": f"http://localhost:{pod.port(80)}/"}
    assert pod.container("app").env.items() >= (values | local).items()
    assert pod.port("http") not in (80, None)


def test_a_claim_outlives_its_pod_and_an_empty_dir_does_not(new_pod):
    volumes = [*mounting()["volumes"], {"name": "scratch", "emptyDir": {}}]
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("data", "scratch")]

    def count():
        script = 'for file; do echo >>"$file"; wc -l <"$file"; done'
        args = ["sh", "/data/count", "/scratch/count"]
        pod = new_pod(script, pod={"volumes": volumes}, volumeMounts=mounts, args=args)
        return pod.container("app").run().stdout.split()

    assert [count(), count()] == [["1", "1"], ["2", "1"]]


def test_a_claim_below_the_working_folder_is_no_link_and_is_given_back(node, new_pod):
    kept = node.claim_folder("data")
    (kept / "file").write_text("kept")
    mounts = [{"name": "data", "mountPath": "/work/volumes/data"}]
    pod = new_pod("find . -type f", pod=mounting(), volumeMounts=mounts, workingDir="/work")
    assert pod.container("app").run().stdout == "./volumes/data/file\n"
    assert (kept / "file").read_text() == "kept"
    pod.volumes.remove()
    assert (kept.is_symlink(), (kept / "file").read_text()) == (False, "kept")
    assert not pod.folder.exists()


def test_a_claim_that_is_being_written_to_is_moved_whole(node, new_pod):
    kept = node.claim_folder("data")
    (kept / "file").write_text("kept")
    mounts = [{"name": "data", "mountPath": "/work/data"}]
    pods = [
        new_pod(name=it, pod=mounting(), volumeMounts=mounts, workingDir="/work") for it in "ab"
    ]
    busy = "import os, sys\nwhile True:\n try: os.makedirs(sys.argv[1])\n except OSError: pass"
    with subprocess.Popen([sys.executable, "-c", busy, kept / "runs"]) as server:
        try:
            wait_for(lambda: (kept / "runs").exists())
            for _ in range(200):
                for pod in pods:
                    pod.volumes.attach(pod.container("app").spec)
                for pod in pods:
                    pod.volumes.remove()
        finally:
            server.kill()
    assert (kept.is_symlink(), (kept / "file").read_text()) == (False, "kept")


def test_a_command_sees_the_variables_that_the_container_started_with(node, new_pod):
    app = new_pod('echo "$token"', envFrom=[{"secretRef": {"name": "keys"}}]).container("app")
    app.run()
    node.secrets["keys"]["token"] = "rotated"
    assert [app.run(it).stdout for it in (["printenv", "token"], None)] == ["t0ken\n", "rotated\n"]


def test_a_file_of_a_config_map_can_be_mounted_alone(new_pod):
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}]
    mounts = [{"name": "settings", "mountPath": "/etc/app.conf", "subPath": "file"}]
    pod = new_pod(pod={"volumes": volumes}, volumeMounts=mounts, command=["cat", "/etc/app.conf"])
    assert pod.container("app").run().stdout == "text"


def test_a_home_on_no_volume_stays_in_the_pods_folder(new_pod):
    pod = new_pod('touch "$HOME/file"', env=[{"name": "HOME", "value": "/home/app"}])
    assert pod.container("app").run().returncode == 0
    assert [file.name for file in pod.folder.rglob("home/app/*")] == ["file"]


def test_what_a_container_started_ends_with_it(new_pod):
    done = new_pod(f"{DETACHED}; exit 3").container("app").run()
    assert (done.returncode, has_ended(done.stdout)) == (3, True)


def test_a_killed_container_takes_with_it_what_it_started(new_pod):
    with new_pod(f"{DETACHED}; sleep 600").container("app").start() as process:
        agent = process.stdout.readline()
        process.send_signal(SIGHUP)
        assert (process.wait(), has_ended(agent)) == (137, True)


def test_a_container_ends_when_the_runner_is_killed(new_pod):
    with new_pod().container("app").start() as example:
        python, isolated, init, *_ = example.args
    script = '"$0" "$1" "$2" $$ sh -c "$3" & wait'
    command = ["sh", "-c", script, python, isolated, init, f"{DETACHED}; sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as runner:
        agent = runner.stdout.readline()
        runner.kill()
    wait_for(lambda: has_ended(agent))


def test_a_program_that_is_missing_is_named(new_pod):
    done = new_pod(command=["no-such-program"]).container("app").run()
    assert (done.returncode, "no-such-program" in done.stderr) == (127, True)


def test_nothing_runs_as_root_or_inherits_this_shells_variables(new_pod, monkeypatch):
    monkeypatch.setenv("AMBIENT", "yes")
    uid, ambient = new_pod('id -u; echo "${AMBIENT:-no}"').container("app").run().stdout.split()
    assert (uid != "0", ambient) == (True, "no")
