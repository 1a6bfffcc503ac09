import socket

import pytest
import yaml

from stackctl.cli import main
from stackctl.live import cluster
from tests.support.stacks import ROOT


@pytest.mark.parametrize("is_listening", [False, True], ids=["closed", "silent"])
def test_an_unreachable_cluster_is_one_clear_error(tmp_path, monkeypatch, capsys, is_listening):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if is_listening:
            port.listen()
        server = f"https://127.0.0.1:{port.getsockname()[1]}"
        config = {
            "clusters": [{"name": "own", "cluster": {"server": server}}],
            "contexts": [{"name": "kind-dev", "context": {"cluster": "own"}}],
        }
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        assert main(["doctor", "--config", str(ROOT / "Pulumi.dev.yaml")]) == 1
    out, error = capsys.readouterr()
    assert out == ""
    assert error.startswith(f"stackctl doctor: cannot reach the context kind-dev ({server})")
