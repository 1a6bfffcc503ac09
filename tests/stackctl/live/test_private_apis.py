"""Fails if a Kubernetes client changes a private name that stackctl relies on."""

import inspect

import httpx2
import pytest
from lightkube import ApiError, Client, KubeConfig
from lightkube.config.models import Cluster, User

from stackctl.live.kubeconfig_loader import Loader, Merger
from stackctl.live.lightkube_internals import exec_in, get_text


@pytest.mark.parametrize("subclass", [Loader, Merger])
def test_every_override_of_the_official_loader_still_overrides_something(subclass):
    methods = {name for name, it in vars(subclass).items() if inspect.isfunction(it)} - {"load"}
    assert methods
    assert methods - set(dir(subclass.__base__)) == set()


def client_that_answers(status, requests):
    def answer(request):
        requests.append(request)
        return httpx2.Response(status, json={"kind": "Status", "code": status})

    config = KubeConfig.from_one(cluster=Cluster("http://127.0.0.1:1"), user=User())
    return Client(config, transport=httpx2.MockTransport(answer))


def test_lightkube_gets_any_path_and_raises_its_own_error():
    requests = []
    assert '"code"' in get_text(client_that_answers(200, requests), "any/path", {"previous": True})
    assert requests[0].url.raw_path == b"/any/path?previous=true"
    with pytest.raises(ApiError):
        get_text(client_that_answers(403, requests), "any/path", None)


def test_lightkube_sends_an_exec_with_no_stdin():
    requests = []
    with pytest.raises(httpx2.websockets.HTTPXWSException):
        exec_in(client_that_answers(403, requests), "pod", "here", {"command": ["true"]}, 1)
    assert requests[0].url.path == "/api/v1/namespaces/here/pods/pod/exec"
    assert "stdin" not in requests[0].url.params
