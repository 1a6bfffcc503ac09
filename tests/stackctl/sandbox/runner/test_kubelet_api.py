import socket
import ssl
from contextlib import ExitStack

import pytest

from stackctl.sandbox.runner.kubelet_api import KubeletApi
from tests.support.applications import request
from tests.support.kubelet import serving_kubelet
from tests.support.workloads import pod


@pytest.fixture
def namespace(sandbox):
    namespace = sandbox.namespace()
    sandbox.apply(pod(), namespace=namespace)
    sandbox.wait_until("pod", "app", namespace)
    return namespace


def test_a_container_that_is_stood_in_for_says_so(sandbox, namespace):
    for call in (["logs", "app"], ["exec", "app", "--", "true"]):
        refused = sandbox.kubectl("-n", namespace, *call, check=False)
        assert "the sandbox runs no process for the container app" in refused.stderr


def test_only_the_api_server_is_answered(sandbox, namespace):
    tls = ssl.create_default_context(cafile=sandbox.sandbox.certificate)
    # The idle connection must hold up nobody.
    with serving_kubelet(sandbox) as kubelet, socket.create_connection(kubelet.server_address):
        kubelet.on_log = lambda call: "first\nsecond\n"
        assert sandbox.kubectl("-n", namespace, "logs", "app", "--tail=1").stdout == "second\n"
        with pytest.raises((ConnectionError, ssl.SSLEOFError)):
            request(kubelet.server_port, "GET", f"/containerLogs/{namespace}/app/app", {}, tls=tls)


def test_calls_that_arrive_together_all_wait_their_turn(sandbox):
    with KubeletApi(sandbox.sandbox) as kubelet, ExitStack() as calls:
        kubelet.shutdown()  # Nothing is accepted now, so a connection is either queued or dropped.
        connections = [
            calls.enter_context(socket.create_connection(kubelet.server_address, timeout=10))
            for _ in range(32)
        ]
        assert {each.getpeername() for each in connections} == {kubelet.server_address}
