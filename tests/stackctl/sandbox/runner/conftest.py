import pytest

from tests.support.applications import Node
from tests.support.workloads import container


@pytest.fixture
def node(tmp_path):
    settings = {"ConfigMap/settings": {"data": {"COLOUR": "red", "file": "text"}}}
    return Node(tmp_path, settings, {"keys": {"token": "t0ken"}}, [])


@pytest.fixture
def new_pod(node):
    """Makes a pod with one container, `app`, that runs a shell script."""

    def make(script="true", name="app", pod=None, **fields):
        labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/component": "test"}
        spec = {"containers": [container(**{"command": ["sh", "-c", script]} | fields)]}
        return node.pod({"metadata": {"name": name, "labels": labels}, "spec": spec | (pod or {})})

    return make
