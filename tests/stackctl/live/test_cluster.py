import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from lightkube.core.resource_registry import resource_registry

from stackctl.errors import Unreachable
from stackctl.live.cluster import POD, Cluster, Forbidden, Kind, NotFound, Refused
from tests.support import workloads
from tests.support.kubelet import serving_kubelet


def kubeconfig(path, context, server):
    named = {"name": context}
    content = {
        "current-context": context,
        "clusters": [{**named, "cluster": {"server": server}}],
        "contexts": [{**named, "context": {"cluster": context}}],
    }
    path.write_text(yaml.safe_dump(content))
    return str(path)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_the_current_context_is_never_a_fallback(tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", "other", closed_port))
    with pytest.raises(Unreachable, match="mine, is not in"):
        Cluster("mine")


def test_a_context_is_found_in_any_listed_file_and_its_silence_explained(
    tmp_path, monkeypatch, closed_port
):
    files = [kubeconfig(tmp_path / name, name, closed_port) for name in ("other", "mine")]
    monkeypatch.setenv("KUBECONFIG", ":".join(files))
    with pytest.raises(Unreachable, match="cannot reach the context mine"):
        Cluster("mine").list(POD)


def test_objects_logs_and_exec_go_through_the_real_api_server(sandbox, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(sandbox.sandbox.kubeconfig))
    cluster, namespace = Cluster("sandbox"), sandbox.namespace()
    sandbox.apply(workloads.deployment(), namespace=namespace)
    sandbox.wait_until("deployment", "app", namespace, type="Available")
    (pod,) = cluster.list(POD, namespace, {"app": "app"})
    assert (
        cluster.patch(pod, {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"]["a"] == "b"
    )
    assert cluster.get(POD, "absent", namespace) is None
    with pytest.raises(NotFound):
        cluster.list(Kind("absent.example.test/v1", "Policy"))
    with pytest.raises(Refused, match="cannot exec"):
        cluster.execute(pod, "app", ["true"])

    with serving_kubelet(sandbox) as kubelet:
        kubelet.on_log = lambda call: f"{call.container} {call.previous}"
        kubelet.on_exec = lambda call: (3, call.stdin.decode(), "|".join(call.command))
        assert cluster.log(pod, "app", previous=True) == "app True"
        assert cluster.execute(pod, "app", ["a", "b c"], stdin="text") == (3, "text", "a|b c")
        assert cluster.execute(pod, "app", ["a"]) == (3, "", "a")

        released, closed_under_a_reader = threading.Event(), watch_closings(monkeypatch)
        kubelet.on_exec = lambda call: (int(released.wait(10)), "", "")
        with pytest.raises(Refused, match="took over"):
            cluster.execute(pod, "app", ["sleep"], timeout=0.5)
        released.set()
        # A reader left behind would break the next connection, which gets its file descriptor.
        assert set(closed_under_a_reader) == {False}


def watch_closings(monkeypatch):
    """For each TLS socket that is closed from now on, whether a thread was still reading it."""
    being_read, closings = set(), []
    recv, close = ssl.SSLSocket.recv, ssl.SSLSocket.close

    def watched_recv(connection, *arguments):
        being_read.add(connection)
        try:
            return recv(connection, *arguments)
        finally:
            time.sleep(0.1)  # As on a busy machine.
            being_read.discard(connection)

    def watched_close(connection):
        closings.append(connection in being_read)
        close(connection)

    monkeypatch.setattr(ssl.SSLSocket, "recv", watched_recv)
    monkeypatch.setattr(ssl.SSLSocket, "close", watched_close)
    return closings


def test_a_missing_permission_is_told_apart(sandbox, monkeypatch, tmp_path):
    namespace = sandbox.namespace()
    sandbox.kubectl("create", "serviceaccount", "nobody", "-n", namespace)
    config = yaml.safe_load(sandbox.sandbox.kubeconfig.read_text())
    token = sandbox.kubectl("create", "token", "nobody", "-n", namespace).stdout.strip()
    config["users"][0]["user"] = {"token": token}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(Forbidden, match="cannot list"):
        Cluster("sandbox").list(POD)


def test_threads_may_meet_a_new_kind_at_the_same_moment(tmp_path, monkeypatch, closed_port):
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", "mine", closed_port))
    cluster, register = Cluster("mine"), resource_registry.register
    monkeypatch.setattr(resource_registry, "register", lambda it: time.sleep(0.1) or register(it))
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(cluster.list, Kind("v1", "Thing")) for _ in range(4)]
    assert {type(call.exception()) for call in calls} == {Unreachable}
